// Simulates a proof's module. simulation.py writes the script that this reads, and reads what this prints.
//
// A trace is a word of 0 and 1 for the registers at power-up, and then a word for the inputs of each cycle.
// A character of a word is a column, and is copied to each signal that holds its bit.

#include <algorithm>
#include <fstream>
#include <functional>
#include <iostream>
#include <random>
#include <set>
#include <string>
#include <vector>

#include "svdpi.h"
#include "verilated.h"
#include "verilated_syms.h"

// simulation.py writes this function, so that the present file is the same for every design and is compiled once.
std::function<void()> make_model(VerilatedContext* context);

using std::string;
using std::vector;

namespace {

constexpr int kLongestEpisode = 300;  // cycles after the trace that it starts with
constexpr int kMostRejections = 24;   // of inputs that break an assumption, in one episode
constexpr int kRandomUnknowns = 2;    // Verilator's randReset: 0 gives zeros, and 1 ones
constexpr int kCyclesForAModel = 10;  // what making the model costs, in cycles of the budget
constexpr int kCyclesPerReset = 64;   // on average, under random input
constexpr int kSmallNumberBits = 3;
constexpr int kRandomInput = -1;  // in place of a trace's index

struct Signal {
  string role;  // input, output or register
  string scope;
  string name;
  vector<int> columns;  // of each bit, or -1 for one that has none
};

struct Trace {
  string power_up;
  vector<string> cycles;
};

struct Event {
  string kind;  // assert, assume or cover
  string name;
};

vector<Signal> signals;
vector<vector<int>> buses;  // the columns that take a random value together
std::set<string> assumed;
std::set<string> skipped;
int clock_column = -1;
int reset_column = -1;
int outputs = 0;  // their number of bits
char clock_rest = '1';
char reset_level = '0';

// Which checks count in the present evaluation.
enum class Listening { kNo, kCombinational, kClocked };
Listening listening = Listening::kNo;
vector<Event> events;

char inverse(char bit) { return bit == '0' ? '1' : '0'; }

bool has_event(const string& kind) {
  return std::any_of(events.begin(), events.end(), [&](const Event& event) { return event.kind == kind; });
}

class Simulation {
 public:
  Simulation(const Trace& trace, int seed, int unknowns) {
    context_.threads(1);
    context_.randReset(unknowns);
    context_.randSeed(seed);
    evaluate_ = make_model(&context_);
    for (const Signal& signal : signals) locate(signal);
    // Inputs start at the other level, so that an asynchronous reset gets its edge.
    string before = trace.cycles[0];
    for (char& bit : before) bit = inverse(bit);
    drive(before, clock_rest, Listening::kNo);
    write(registers_, trace.power_up);
    evaluate_();
    write(registers_, trace.power_up);
  }

  // Runs a cycle, fills `events`, and returns the outputs just before the clock's edge.
  string step(const string& inputs) {
    events.clear();
    drive(inputs, clock_rest, Listening::kNo);
    drive(inputs, inverse(clock_rest), Listening::kNo);
    drive(inputs, inverse(clock_rest), Listening::kCombinational);  // they have settled by now
    string seen(outputs, '0');
    for (const Bit& bit : outputs_) {
      if (*bit.byte & bit.mask) seen[bit.column] = '1';
    }
    drive(inputs, clock_rest, Listening::kClocked);
    return seen;
  }

 private:
  // Where the model keeps the bit of a column.
  struct Bit {
    int column;
    uint8_t* byte;
    uint8_t mask;
  };

  void drive(string inputs, char clock, Listening now) {
    if (clock_column >= 0) inputs[clock_column] = clock;
    write(inputs_, inputs);
    listening = now;
    evaluate_();
    listening = Listening::kNo;
  }

  static void write(const vector<Bit>& bits, const string& word) {
    for (const Bit& bit : bits) {
      if (bit.column >= static_cast<int>(word.size())) continue;
      *bit.byte = word[bit.column] == '1' ? *bit.byte | bit.mask : *bit.byte & ~bit.mask;
    }
  }

  void locate(const Signal& signal) {
    const VerilatedScope* scope = context_.scopeFind(signal.scope.c_str());
    const VerilatedVar* variable = scope ? scope->varFind(signal.name.c_str()) : nullptr;
    if (!variable && signal.scope == "TOP.TOP") {
      std::cout << "ERROR: there is no port " << signal.name << std::endl;
      std::exit(1);
    }
    if (!variable || variable->isParam()) return;
    vector<Bit>& bits = signal.role == "input" ? inputs_ : signal.role == "output" ? outputs_ : registers_;
    const int width = variable->entBits();
    int elements = 1;
    for (int axis = 1; axis <= variable->udims(); ++axis) elements *= variable->elements(axis);
    for (int index = 0; index < std::min<int>(signal.columns.size(), width * elements); ++index) {
      if (signal.columns[index] < 0) continue;
      // Yosys makes one vector of an array, with the leftmost element at the top.
      void* data = variable->datap();
      for (int axis = 1, stride = elements; axis <= variable->udims(); ++axis) {
        stride /= variable->elements(axis);
        const int from_right = index / width / stride % variable->elements(axis);
        const int direction = variable->left(axis) > variable->right(axis) ? 1 : -1;
        data = variable->datapAdjustIndex(data, axis, variable->right(axis) + direction * from_right);
      }
      const int bit = index % width;
      bits.push_back({signal.columns[index], static_cast<uint8_t*>(data) + bit / 8, uint8_t(1 << bit % 8)});
    }
  }

  VerilatedContext context_;
  std::function<void()> evaluate_;
  vector<Bit> inputs_;
  vector<Bit> outputs_;
  vector<Bit> registers_;
};

void print_events(int trace, int attempt, size_t cycle) {
  for (const Event& event : events)
    std::cout << event.kind << ' ' << trace << ' ' << attempt << ' ' << cycle << ' ' << event.name << '\n';
}

// Unknown bits are 0 in the first attempt, 1 in the second, and then random.
void replay(const vector<Trace>& traces, int attempts) {
  for (size_t index = 0; index < traces.size(); ++index) {
    for (int attempt = 0; attempt < attempts; ++attempt) {
      Simulation simulation(traces[index], attempt + 1, std::min(attempt, kRandomUnknowns));
      for (size_t cycle = 0; cycle < traces[index].cycles.size(); ++cycle) {
        const string seen = simulation.step(traces[index].cycles[cycle]);
        if (outputs) std::cout << "outputs " << index << ' ' << attempt << ' ' << cycle << ' ' << seen << '\n';
        print_events(index, attempt, cycle);
      }
    }
  }
}

enum class Style { kZeros, kOnes, kSmall, kAny };
constexpr Style kStyles[] = {Style::kZeros, Style::kOnes, Style::kSmall, Style::kAny, Style::kAny, Style::kAny};
constexpr unsigned kPeriods[] = {1, 4, 16};  // cycles between a bus's changes

// Changes each bus once in so many cycles, to zeros, ones, a small number or any number.
string varied(string inputs, const vector<unsigned>& periods, std::mt19937& random) {
  for (size_t index = 0; index < buses.size(); ++index) {
    if (random() % periods[index]) continue;
    const Style style = kStyles[random() % std::size(kStyles)];
    for (size_t bit = 0; bit < buses[index].size(); ++bit) {
      const bool is_random = style == Style::kAny || (style == Style::kSmall && bit < kSmallNumberBits);
      const bool is_set = is_random ? random() % 2 : style == Style::kOnes;
      inputs[buses[index][bit]] = is_set ? '1' : '0';
    }
  }
  inputs[reset_column] = random() % kCyclesPerReset ? inverse(reset_level) : reset_level;
  return inputs;
}

// Goes on from a part of some trace with random inputs. A cycle that breaks an assumption is taken back,
// by running the earlier ones again. It stops at the first assertion that fails.
void explore(const vector<Trace>& traces, long budget) {
  std::mt19937 random(1);
  long checked = 0;
  for (int episode = 1; budget > 0; ++episode) {
    Trace trace = traces[random() % traces.size()];
    if (random() % 2) trace.cycles.resize(1 + random() % trace.cycles.size());
    if (random() % 2) trace.power_up.clear();
    vector<unsigned> periods;
    for (size_t index = 0; index < buses.size(); ++index) {
      periods.push_back(kPeriods[random() % std::size(kPeriods)]);
    }
    const size_t end = trace.cycles.size() + kLongestEpisode;
    size_t cycle = 0;
    for (int rejections = 0; rejections < kMostRejections && cycle < end && !trace.cycles.empty(); ++rejections) {
      Simulation simulation(trace, episode, kRandomUnknowns);
      budget -= kCyclesForAModel;
      for (cycle = 0; cycle < end; ++cycle, --budget) {
        const bool is_new = cycle == trace.cycles.size();
        if (is_new) trace.cycles.push_back(varied(trace.cycles.back(), periods, random));
        simulation.step(trace.cycles[cycle]);
        if (has_event("assume")) break;
        if (cycle && has_event("assert")) return print_events(kRandomInput, episode, cycle);
        checked += is_new;
      }
      trace.cycles.resize(cycle);
    }
  }
  std::cout << "explored " << kRandomInput << " 0 " << checked << " cycles\n";
}

template <typename T>
vector<T> read_list(std::istream& script) {
  size_t count;
  script >> count;
  vector<T> items(count);
  for (T& item : items) script >> item;
  return items;
}

}  // namespace

extern "C" void convdv_report(const char* kind, const char* scope, const char* label, svBit is_clocked) {
  if (listening != (is_clocked ? Listening::kClocked : Listening::kCombinational)) return;
  // Yosys's names have neither the top nor blocks without a name.
  string name = string(scope) + ".";
  name.erase(0, name.find('.', sizeof "TOP") + 1);
  for (size_t at; (at = name.find("unnamedblk")) != string::npos;) name.erase(at, name.find('.', at) + 1 - at);
  name += *label ? label : "(unlabelled)";
  if (!skipped.count(name)) events.push_back({assumed.count(name) ? "assume" : kind, name});
}

int main(int, char** arguments) {
  std::ifstream script(arguments[1]);
  vector<Trace> traces;
  string command, name;
  for (long number; script >> command;) {
    if (command == "clock") {
      script >> clock_column >> clock_rest;
    } else if (command == "reset") {
      script >> reset_column >> reset_level;
    } else if (command == "outputs") {
      script >> outputs;
    } else if (command == "bus") {
      buses.push_back(read_list<int>(script));
    } else if (command == "assume" && script >> name) {
      assumed.insert(name);
    } else if (command == "skip" && script >> name) {
      skipped.insert(name);
    } else if (command == "replay" && script >> number) {
      replay(traces, number);
    } else if (command == "explore" && script >> number) {
      explore(traces, number);
    } else if (command == "trace" && script >> name) {
      // A "=" stands before the word for power-up, which may be empty.
      traces.push_back({name.substr(1), read_list<string>(script)});
    } else if (command == "signal") {
      Signal signal;
      script >> signal.role >> signal.scope >> signal.name;
      signal.columns = read_list<int>(script);
      signals.push_back(signal);
    } else {
      return 1;
    }
  }
}
