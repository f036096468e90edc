// Preloaded into Icarus, which cannot be linked anew: sends its calls of fopen to convdv_data_files.cpp.
#include <dlfcn.h>

using Open = void*(const char* name, const char* mode);

extern "C" {
Open __wrap_fopen;

void* __real_fopen(const char* name, const char* mode) {
  static Open* const real = reinterpret_cast<Open*>(dlsym(RTLD_NEXT, "fopen64"));
  return real(name, mode);
}

void* fopen(const char* name, const char* mode) { return __wrap_fopen(name, mode); }
void* fopen64(const char* name, const char* mode) { return __wrap_fopen(name, mode); }
}
