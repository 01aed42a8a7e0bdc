// The kinds of value that a setting can have. Each binds to a variable, which must outlive it.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "lib/base/status.h"
#include "lib/base/time.h"

namespace driftgate {

struct Binding {
  // Only a list takes other than one value.
  std::function<absl::Status(const std::vector<std::string>& values)> set;
  // In a spelling that is both TOML and JSON.
  std::function<std::string()> get;
  bool is_list = false;
  // If the value holds a secret: `get` without it.
  std::function<std::string()> get_masked;
};

struct Setting {
  std::string key;
  Binding binding;
  std::string_view help;
};

inline constexpr int kMillion = 1'000'000;

Binding Whole(int& variable, int least, int most);
Binding Whole(int64_t& variable, int64_t least, int64_t most);
Binding Seed(uint64_t& variable);
Binding Real(double& variable, double least, double most);
// `least` and `most` are in `unit`s.
Binding Span(Duration& variable, Duration unit, double least, double most);
Binding Switch(bool& variable);
Binding Text(std::string& variable);
Binding Texts(std::vector<std::string>& variable);
// In any letter case.
Binding Choice(std::string& variable, std::vector<std::string> choices);

}  // namespace driftgate
