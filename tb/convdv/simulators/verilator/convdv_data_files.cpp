// Lets $readmemh and $fopen find a file beside the sources, wherever the simulator runs.
// The linker's --wrap=fopen sends the simulator's own calls here, and not those of Python.
#include <sys/stat.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <sstream>
#include <string>

extern "C" FILE* __real_fopen(const char* name, const char* mode);

namespace {
const auto started = std::chrono::system_clock::now().time_since_epoch();

bool written_in_this_run(const char* name) {
  struct stat file;
  return stat(name, &file) == 0 &&
         std::chrono::seconds(file.st_mtim.tv_sec) + std::chrono::nanoseconds(file.st_mtim.tv_nsec) >= started;
}
}  // namespace

extern "C" FILE* __wrap_fopen(const char* name, const char* mode) {
  const char* folders = std::getenv("CONVDV_DATA_FOLDERS");
  const bool only_reads = mode[0] == 'r' && !std::strchr(mode, '+');
  if (folders && only_reads && name[0] != '/' && !written_in_this_run(name)) {
    std::istringstream lines(folders);
    for (std::string folder; std::getline(lines, folder);) {
      const std::string path = folder + "/" + name;
      struct stat file;
      if (stat(path.c_str(), &file) == 0 && S_ISREG(file.st_mode)) return __real_fopen(path.c_str(), mode);
    }
  }
  return __real_fopen(name, mode);
}
