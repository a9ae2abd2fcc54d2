# The calls of mlverse/cudatoolkit, with no package to install.
library(cuda12.8)

paths <- c(lib_path(), include_path("cudnn"), cuda_path("runtime"), all_lib_paths())
stopifnot(dir.exists(paths))
dyn.load(file.path(lib_path(), "libcudnn.so.9"))
cat(readLines(file.path(cuda_path(), "version.txt")), "in", cuda_path(), "\n")
