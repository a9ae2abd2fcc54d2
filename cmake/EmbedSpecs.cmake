# Script mode: writes every file under SPECS into the C++ source OUT.
file(GLOB_RECURSE names RELATIVE "${SPECS}" "${SPECS}/*.toml" "${SPECS}/*.json")
set(source "#include \"builder/model/spec/spec_files.hpp\"\n\nusing namespace std::string_view_literals;\n\n")
string(APPEND source "std::map<std::string_view, std::string_view> cudalayer::embedded_specs() {\n    return {\n")
foreach(name IN LISTS names)
  file(READ "${SPECS}/${name}" text)
  string(APPEND source "{\"${name}\", R\"spec(${text})spec\"sv},\n")
endforeach()
file(WRITE "${OUT}" "${source}    };\n}\n")
