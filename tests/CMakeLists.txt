pkg_check_modules(CHECK REQUIRED IMPORTED_TARGET check)

# What unit tests and benchmarks share.
file(GLOB common_sources CONFIGURE_DEPENDS common/*.c)
add_library(test-common INTERFACE)
target_sources(test-common INTERFACE ${common_sources})
target_link_libraries(test-common INTERFACE server)

# One runner for all unit tests. Each unit/**/NAME_test.c defines the suite NAME with TW_SUITE.
file(GLOB_RECURSE unit_sources CONFIGURE_DEPENDS unit/*.c)
add_executable(unit-tests ${unit_sources})
target_link_libraries(unit-tests PRIVATE test-common PkgConfig::CHECK)
target_compile_definitions(unit-tests PRIVATE TW_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
# Check's macros convert freely, and pass a NULL after their format arguments.
target_compile_options(unit-tests PRIVATE -Wno-conversion -Wno-format-extra-args -Wno-pedantic)

# Each bench/NAME.c, or folder bench/NAME/, is the program bench-NAME. They are built on request.
add_custom_target(benchmarks)
file(GLOB_RECURSE bench_sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} bench/*.c)
foreach(source ${bench_sources})
  string(REGEX REPLACE "^bench/([^/.]+).*" "bench-\\1" program ${source})
  if(NOT TARGET ${program})
    add_executable(${program} EXCLUDE_FROM_ALL)
    target_link_libraries(${program} PRIVATE test-common)
    add_dependencies(benchmarks ${program})
  endif()
  target_sources(${program} PRIVATE ${source})
endforeach()

# Each fuzz/NAME.c is the libFuzzer program fuzz-NAME. Other builds know the sources only for the linter's sake.
file(GLOB fuzz_sources CONFIGURE_DEPENDS fuzz/*.c)
add_library(fuzz-support OBJECT EXCLUDE_FROM_ALL fuzz/support/fuzz.c)
target_link_libraries(fuzz-support PUBLIC server)
add_custom_target(fuzzers)
foreach(source ${fuzz_sources})
  get_filename_component(name ${source} NAME_WE)
  add_executable(fuzz-${name} EXCLUDE_FROM_ALL ${source})
  target_link_libraries(fuzz-${name} PRIVATE fuzz-support -fsanitize=fuzzer)
  add_dependencies(fuzzers fuzz-${name})
endforeach()
