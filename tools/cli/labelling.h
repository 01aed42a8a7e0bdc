// What the commands that read and give labels have in common.
#pragma once

#include <string>

#include "lib/base/enum_name.h"
#include "lib/incident/incident.h"
#include "tools/cli/cli.h"
#include "tools/cli/client.h"
#include "tools/cli/output.h"

namespace driftgate {

using LabelStub = v1::LabelService::Stub;

inline void AddAuthorFlag(CLI::App& command, std::string& author) {
  author = UserName();
  command.add_option("--author", author, "Recorded with what you do [your user name]")
      ->type_name("NAME");
}

// "to example.com port 443".
std::string ServiceOf(const v1::Activity& activity);
// In one sentence, without its full stop.
std::string DescribeLearning(const v1::LearningStatus& learning);

// Flat, as `--verdicts` writes a flow.
inline Json EntryJson(const v1::FlowEntry& entry, const v1::FeatureSchema& schema) {
  Json json = FlowJson(entry.flow(), schema);
  json.update(ToJson(entry.verdict()));
  if (entry.label() == v1::LABEL_UNSPECIFIED) return json;
  json.update({{"label", EnumName(entry.label())},
               {"label_source", EnumName(entry.label_source())},
               {"author", entry.author()},
               {"label_time", FormatTime(FromProto(entry.label_time()))}});
  return json;
}

}  // namespace driftgate
