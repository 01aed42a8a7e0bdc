#pragma once

#include <string>
#include <vector>

namespace driftgate {

struct CsvOptions {
  // Found by name if empty.
  std::string label_column;
  // Names the kind of attack. Found by name if empty, or else the label column itself.
  std::string family_column;
  // See ParseLabel.
  std::string benign_label;
  std::vector<std::string> ignore_columns;
  // Columns to take as categories although their first rows are numbers or missing.
  std::vector<std::string> text_columns;
  // Makes a feature of the source port, which is otherwise left out as part of a flow's identity.
  bool keep_source_port = false;
  // "auto", "point" or "comma".
  std::string decimal = "auto";
  // "auto", "dmy" or "mdy".
  std::string date_order = "auto";
  // What a bare number in a time column counts: "auto", "epoch" or "days".
  std::string time_numbers = "auto";
  // For times that name no zone.
  std::string timezone = "UTC";
};

}  // namespace driftgate
