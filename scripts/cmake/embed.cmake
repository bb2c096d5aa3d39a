# Builds the page, the migrations, the examples and the API description into the executable, as the table of
# server/formats/embedded.h. Sets `embedded_source`.

file(GLOB_RECURSE embedded_names CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}
     static/* migrations/*.sql examples/graphs/*.json examples/pypto/*.capture.json server/api/openapi/*.json
     server/formats/kernel/*.py server/cli/pypto/python/*.py)
list(FILTER embedded_names EXCLUDE REGEX "\\.d\\.ts$")
list(TRANSFORM embedded_names PREPEND ${PROJECT_SOURCE_DIR}/ OUTPUT_VARIABLE embedded_paths)

set(echarts ${PROJECT_SOURCE_DIR}/node_modules/echarts)
if(NOT EXISTS ${echarts}/dist/echarts.min.js)
  message(FATAL_ERROR "ECharts is missing: run `npm ci --omit=dev` in ${PROJECT_SOURCE_DIR}, or use scripts/run")
endif()
list(APPEND embedded_names static/vendor/echarts.min.js static/vendor/echarts.LICENSE.txt static/vendor/echarts.NOTICE.txt)
list(APPEND embedded_paths ${echarts}/dist/echarts.min.js ${echarts}/LICENSE ${echarts}/NOTICE)

set(blobs "")
set(rows "")
foreach(name path IN ZIP_LISTS embedded_names embedded_paths)
  string(MAKE_C_IDENTIFIER "tw_embedded_${name}" symbol)
  string(APPEND blobs "EMBED(${symbol}, \"${path}\");\n")
  string(APPEND rows "    {\"${name}\", ${symbol}, ${symbol}_end},\n")
endforeach()

set(embedded_source ${PROJECT_BINARY_DIR}/embedded_files.c)
configure_file(${CMAKE_CURRENT_LIST_DIR}/embedded_files.c.in ${embedded_source} @ONLY)
set_source_files_properties(${embedded_source} PROPERTIES OBJECT_DEPENDS "${embedded_paths}")
