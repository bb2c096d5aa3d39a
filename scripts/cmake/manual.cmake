# Writes the manual page to `manual` from what `program` says of itself, so that the two cannot disagree.

function(ask out_text)
  execute_process(COMMAND ${program} ${ARGN} OUTPUT_VARIABLE text COMMAND_ERROR_IS_FATAL ANY)
  set(${out_text} "${text}" PARENT_SCOPE)
endfunction()

ask(version --version)
string(STRIP "${version}" version)
string(TIMESTAMP date %Y-%m-%d UTC)

ask(overview --help)
string(REGEX MATCHALL "\n  [a-z]+( [a-z]+)?" names "${overview}")
list(TRANSFORM names STRIP)
set(commands "")
foreach(name ${names})
  string(REPLACE " " ";" words "${name}")
  ask(help ${words} --help)
  string(REPLACE "\\" "\\e" help "${help}")
  string(REGEX REPLACE "\n([.'])" "\n\\\\&\\1" help "${help}")
  string(REGEX REPLACE "^Usage: (tilewright [a-z]+)" "\\\\fB\\1\\\\fR" help "${help}")
  string(REPLACE "\n\nFlags:" "" help "${help}")
  string(REGEX REPLACE "\n  (--[a-zA-Z-]+)( [A-Z:=]*) +" "\n.TP\n\\\\fB\\1\\\\fI\\2\\\\fR\n" help "${help}")
  string(REPLACE "\n\n" "\n.PP\n" help "${help}")
  string(REPLACE "-" "\\-" help "${help}")
  string(APPEND commands ".SS ${name}\n${help}")
endforeach()

configure_file(${CMAKE_CURRENT_LIST_DIR}/tilewright.1.in ${manual} @ONLY)
