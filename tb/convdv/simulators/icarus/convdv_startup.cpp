// What Icarus calls when it loads the plug-in. A build has only those of these parts that its design needs.
__attribute__((weak)) void convdv_define_memory();
__attribute__((weak)) void convdv_define_vhdl();

namespace {

void start() {
  if (convdv_define_memory) convdv_define_memory();
  if (convdv_define_vhdl) convdv_define_vhdl();
}

}  // namespace

void (*vlog_startup_routines[])() = {start, nullptr};
