include(GNUInstallDirs)

install(TARGETS tilewright planner)
install(DIRECTORY tiling platform DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/tilewright FILES_MATCHING PATTERN "*.h")

# The paths are relative to the file, so that `cmake --install --prefix` needs no new configuration.
file(RELATIVE_PATH pc_to_prefix ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_PREFIX})
if(TILEWRIGHT_SANITIZE)
  set(pc_sanitize -fsanitize=${TILEWRIGHT_SANITIZE})
endif()
configure_file(${CMAKE_CURRENT_LIST_DIR}/tilewright.pc.in tilewright.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/tilewright.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

# A test builds the example against an installed copy. This target gives the linter its flags.
if(TILEWRIGHT_TESTS)
  add_executable(custom-tiler EXCLUDE_FROM_ALL examples/custom-tiler/main.c)
  target_link_libraries(custom-tiler PRIVATE planner)
endif()
