// The part of memsde::compiled for output files and model files.
#include "memsde/io/atomic_file.ipp"
#include "memsde/io/file_formats.ipp"
#include "memsde/io/model_file.ipp"
#include "memsde/io/temporary_file.ipp"
