#include "lib/doctor/problems.h"

#include <algorithm>

#include "lib/base/text.h"

namespace driftgate {

void Problems::Add(std::string_view cause, const std::string& subject, const std::string& message,
                   const std::string& advice) {
  v1::Problem problem;
  problem.set_cause(std::string(cause));
  problem.set_subject(ValidUtf8(subject));
  problem.set_message(ValidUtf8(Printable(message)));
  problem.set_advice(ValidUtf8(Printable(advice)));
  Add(problem);
}

void Problems::Add(const v1::Problem& problem) {
  const auto same = [&](const v1::Problem& known) {
    return known.cause() == problem.cause() && known.subject() == problem.subject();
  };
  if (std::ranges::none_of(problems_, same)) problems_.push_back(problem);
}

bool Problems::Concern(const std::string& subject) const {
  return std::ranges::count(problems_, ValidUtf8(subject), &v1::Problem::subject) > 0;
}

std::vector<v1::Problem> Problems::List(const std::vector<std::string>& ignored) const {
  std::vector<v1::Problem> list = problems_;
  std::erase_if(list, [&](const v1::Problem& problem) {
    return std::ranges::count(ignored, problem.cause()) > 0;
  });
  std::ranges::stable_sort(list, {}, [](const v1::Problem& problem) {
    return std::ranges::find(cause::kAll, problem.cause()) - cause::kAll.begin();
  });
  return list;
}

}  // namespace driftgate
