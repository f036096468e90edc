// Starts a GHDL for each instance of convdv_vhdl_link, and exchanges the ports' bits with it through two pipes.
// design/vhdl/convdv_link.vhd is the other end. Whatever else GHDL prints goes to the log, after the time.
#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cinttypes>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <map>
#include <sstream>
#include <string>
#include <vector>

#include "vpi_user.h"
#ifndef CONVDV_ICARUS
#include "svdpi.h"
#include "verilated.h"
#endif

namespace {

constexpr char kOutputsMark = '\1';
constexpr int kMostLibraryWarnings = 20;  // numeric_std warns of an unknown operand in every cycle
constexpr int kPicosecond = -12;
constexpr uint64_t kPsPerMicrosecond = 1000000;

uint64_t now_in_steps() {
  s_vpi_time time{vpiSimTime};
  vpi_get_time(nullptr, &time);
  return uint64_t{time.high} << 32 | time.low;
}

uint64_t now_in_ps() {
  static const int precision = vpi_get(vpiTimePrecision, nullptr);
  uint64_t time = now_in_steps();
  for (int power = precision; power < kPicosecond; ++power) time /= 10;
  return time;
}

void append_lines(std::istream&& stream, std::vector<std::string>& lines) {
  for (std::string line; std::getline(stream, line);) lines.push_back(line);
}

// The first entity gets the further options, which say where to write waves.
std::vector<std::string> command_of(const std::string& folder, bool is_first) {
  std::vector<std::string> words;
  append_lines(std::ifstream(std::string(std::getenv("CONVDV_VHDL_CACHE")) + "/" + folder + "/command.txt"), words);
  const char* options = std::getenv("CONVDV_GHDL_OPTIONS");
  if (options && is_first) append_lines(std::istringstream(options), words);
  return words;
}

class Ghdl {
 public:
  explicit Ghdl(std::vector<std::string> command) {
    std::vector<char*> arguments;
    for (std::string& word : command) arguments.push_back(word.data());
    arguments.push_back(nullptr);
    int there[2], back[2];
    if (pipe(there) || pipe(back) || (process_ = fork()) < 0) std::perror("convdv: cannot start GHDL"), std::exit(1);
    if (process_ == 0) {
      dup2(there[0], STDIN_FILENO), dup2(back[1], STDOUT_FILENO), dup2(back[1], STDERR_FILENO);
      close(there[1]), close(back[0]);
      execv(arguments[0], arguments.data());
      std::perror("error: cannot run GHDL");
      _exit(1);
    }
    close(there[0]), close(back[1]);
    // Or the next GHDL would keep this one's input open.
    fcntl(there[1], F_SETFD, FD_CLOEXEC), fcntl(back[0], F_SETFD, FD_CLOEXEC);
    std::signal(SIGPIPE, SIG_IGN);
    to_ = fdopen(there[1], "w"), from_ = fdopen(back[0], "r");
  }

  // The end of its input ends it. It must finish its waves before this process is seen to have ended.
  ~Ghdl() {
    std::fclose(to_);
    while (getline(&line_, &capacity_, from_) > 0) continue;
    waitpid(process_, nullptr, 0);
  }

  // Returns a character for each bit of the outputs, or null if GHDL has ended.
  char* exchange(const char* inputs) {
    const uint64_t time = now_in_ps();
    std::fprintf(to_, "%" PRIu64 " %" PRIu64 " %s\n", time / kPsPerMicrosecond, time % kPsPerMicrosecond, inputs);
    std::fflush(to_);
    for (ssize_t length; (length = getline(&line_, &capacity_, from_)) > 0;) {
      if (line_[length - 1] == '\n') line_[length - 1] = '\0';
      char* const mark = std::strchr(line_, kOutputsMark);
      if (mark) *mark = '\0';
      if (*line_) log(line_);
      if (mark) return mark + 1;
    }
    log("the VHDL has ended the simulation");
    return nullptr;
  }

 private:
  void log(const char* text) {
    const bool is_library_warning = std::strstr(text, "(assertion warning)") && std::strstr(text, "/src/");
    const bool is_the_users = std::strstr(text, std::getenv("CONVDV_VHDL_CACHE"));
    if (is_library_warning && !is_the_users && ++library_warnings_ > kMostLibraryWarnings) return;
    std::printf("[%" PRIu64 "] GHDL: %s\n", now_in_steps(), text);
    std::fflush(stdout);
  }

  pid_t process_;
  FILE *to_, *from_;
  char* line_ = nullptr;
  size_t capacity_ = 0;
  int library_warnings_ = 0;
};

Ghdl& ghdl_of(const void* instance, const std::string& folder) {
  static std::map<const void*, Ghdl> running;
  const auto found = running.find(instance);
  if (found != running.end()) return found->second;
  return running.try_emplace(instance, command_of(folder, running.empty())).first->second;
}

#ifdef CONVDV_ICARUS
PLI_INT32 exchange_task(PLI_BYTE8*) {
  const vpiHandle call = vpi_handle(vpiSysTfCall, nullptr);
  std::vector<vpiHandle> arguments;  // the folder, the inputs, the outputs, and whether GHDL has ended
  for (vpiHandle all = vpi_iterate(vpiArgument, call), next; (next = vpi_scan(all));) arguments.push_back(next);

  s_vpi_value value{vpiStringVal};
  vpi_get_value(arguments[0], &value);
  Ghdl& ghdl = ghdl_of(call, value.value.str);
  value.format = vpiBinStrVal;
  vpi_get_value(arguments[1], &value);
  char* const outputs = ghdl.exchange(value.value.str);
  char ended[] = "1";
  value.value.str = outputs ? outputs : ended;
  vpi_put_value(arguments[outputs ? 2 : 3], &value, nullptr, vpiNoDelay);
  return 0;
}
#endif

}  // namespace

#ifdef CONVDV_ICARUS
void convdv_define_vhdl() {
  s_vpi_systf_data task{vpiSysTask, 0, "$convdv_vhdl_exchange", exchange_task};
  vpi_register_systf(&task);
}
#else
// Verilator has two states, so an unknown bit becomes what an X in Verilog would: random, or 0 with a zero state.
extern "C" svBit convdv_vhdl_exchange(const char* folder, svOpenArrayHandle inputs, svOpenArrayHandle outputs) {
  const svBit* const input_bits = static_cast<svBit*>(svGetArrayPtr(inputs));
  std::string text;
  for (int i = 0; i < svSize(inputs, 1); ++i) text += input_bits[i] ? '1' : '0';
  const char* const answer = ghdl_of(svGetScope(), folder).exchange(text.c_str());
  svBit* const output_bits = static_cast<svBit*>(svGetArrayPtr(outputs));
  for (int i = 0; answer && i < svSize(outputs, 1); ++i) {
    const bool is_known = answer[i] == '0' || answer[i] == '1';
    output_bits[i] = is_known ? answer[i] == '1' : VL_RAND_RESET_I(1);
  }
  return !answer;
}
#endif
