include(GNUInstallDirs)

install(TARGETS tilewright planner)
install(DIRECTORY tiling platform DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/tilewright FILES_MATCHING PATTERN "*.h")
