#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "driftgate/v1/problem.pb.h"
#include "lib/doctor/causes.h"

namespace driftgate {

// What is wrong with an installation. The first problem of each cause and subject is kept.
class Problems {
 public:
  // Control characters are escaped.
  void Add(std::string_view cause, const std::string& subject, const std::string& message,
           const std::string& advice);
  void Add(const v1::Problem& problem);

  bool Concern(const std::string& subject) const;
  // The gravest first, without those of the `ignored` causes.
  std::vector<v1::Problem> List(const std::vector<std::string>& ignored = {}) const;

 private:
  std::vector<v1::Problem> problems_;
};

}  // namespace driftgate
