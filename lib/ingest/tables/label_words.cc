#include "lib/ingest/tables/label_words.h"

#include <string>

#include <absl/container/flat_hash_map.h>
#include <absl/strings/str_split.h>

#include "lib/base/enum_name.h"
#include "lib/base/text.h"
#include "lib/ingest/tables/cells.h"

namespace driftgate {
namespace {

// Each as Keyword gives it. A false positive is an alert on benign traffic, and a false negative is
// an attack that was missed. A benign positive is real but allowed, such as the site's own scanner.
constexpr auto kLabelWords = std::to_array<std::pair<v1::Label, const char*>>({
    {v1::LABEL_BENIGN,
     "benign normal false no negative clean legitimate legit harmless safe good ok expected "
     "authorized authorised notmalicious nonmalicious notattack notanattack noattack nonattack "
     "falsepositive fp falsealarm truenegative tn benignpositive benigntruepositive bp btp"},
    {v1::LABEL_ATTACK,
     "attack malicious true yes positive bad threat intrusion confirmed compromised infected "
     "malware truepositive tp falsenegative fn"},
    // CICFlowMeter writes NeedManualLabel or No Label until someone fills the column in.
    {v1::LABEL_UNSURE,
     "unsure notsure unknown unclear maybe undetermined inconclusive tbd background unlabelled "
     "unlabeled needmanuallabel nolabel"},
});

// The Stratosphere Laboratory describes a flow, as in "flow=From-Normal-V42-Jist".
v1::Label ParseFlowDescription(std::string_view cell) {
  const std::string words = Keyword(cell);
  const auto says = [&](std::string_view word) { return words.find(word) != std::string::npos; };
  if (says("background")) return v1::LABEL_UNSPECIFIED;
  if (says("botnet") || says("malware") || says("malicious") || says("attack"))
    return v1::LABEL_ATTACK;
  return says("normal") || says("benign") ? v1::LABEL_BENIGN : v1::LABEL_UNSPECIFIED;
}

}  // namespace

std::optional<v1::Label> ParseAnswer(std::string_view cell) {
  static const auto meanings = [] {
    absl::flat_hash_map<std::string, v1::Label> all;
    for (const auto& [label, words] : kLabelWords) {
      for (const absl::string_view word : absl::StrSplit(words, ' ')) all.emplace(word, label);
    }
    return all;
  }();
  // "benign?" is no answer to train on.
  if (const auto found = meanings.find(Keyword(cell)); found != meanings.end())
    return cell.ends_with('?') ? v1::LABEL_UNSURE : found->second;
  for (const char decimal_mark : {'.', ','}) {
    const std::optional<double> number = ParseNumber(cell, decimal_mark);
    if (number == 0.0) return v1::LABEL_BENIGN;
    if (number == 1.0) return v1::LABEL_ATTACK;
  }
  return cell == "?" ? std::optional(v1::LABEL_UNSURE) : std::nullopt;
}

absl::StatusOr<v1::Scope> ParseScope(std::string_view cell) {
  if (IsMissing(cell)) return v1::SCOPE_UNSPECIFIED;
  for (const v1::Scope scope :
       {v1::SCOPE_FLOW, v1::SCOPE_ACTIVITY, v1::SCOPE_PEER, v1::SCOPE_NAME}) {
    if (Keyword(cell) == EnumName(scope)) return scope;
  }
  return InvalidArgument("the scope {} is not flow, activity, peer or name", Quote(cell));
}

v1::Label ParseLabel(std::string_view cell, std::string_view benign_label) {
  if (!benign_label.empty() && IsOneOf(cell, {benign_label})) return v1::LABEL_BENIGN;
  if (cell.starts_with("flow=")) return ParseFlowDescription(cell);
  if (IsMissing(cell)) return v1::LABEL_UNSPECIFIED;
  const std::optional<v1::Label> answer = ParseAnswer(cell);
  if (answer == v1::LABEL_UNSURE) return v1::LABEL_UNSPECIFIED;
  return answer == v1::LABEL_BENIGN && benign_label.empty() ? v1::LABEL_BENIGN : v1::LABEL_ATTACK;
}

bool SaysAttack(std::string_view cell) {
  return cell.starts_with("flow=") || ParseAnswer(cell) == v1::LABEL_ATTACK;
}

}  // namespace driftgate
