#include "lib/detect/kinds.h"

#include <tuple>

#include "lib/base/text.h"

namespace driftgate {

std::span<const Kind> Kinds() {
  static const auto kinds =
      std::apply([](auto... kind) { return std::array{kind()...}; }, kAllKinds);
  return kinds;
}

absl::StatusOr<const Kind*> FindKind(std::string_view name) {
  return FindByName(Kinds(), name, "kind");
}

}  // namespace driftgate
