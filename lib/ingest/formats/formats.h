// The formats that flows are read from. To add one, write a file that gives its Format, as eve.cc
// does, and list it in kMonitorFormats.
#pragma once

#include <array>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "lib/ingest/lines.h"
#include "lib/ingest/read_context.h"

namespace driftgate {

class TableReader;

struct Format {
  // `file` is the file's name, for warnings.
  template <typename Reader, typename Input>
  using Opener = absl::StatusOr<std::unique_ptr<Reader>> (*)(Input, const std::string& file,
                                                             ReadContext&);

  // For --format.
  std::string_view name;
  // Whether a file that begins with `head` is of this format.
  bool (*recognises)(std::string_view head);
  // One of these is set. The last two are given the head, and their formats can also be followed.
  Opener<FlowSource, ByteStream&> open_binary = nullptr;
  Opener<LineParser, std::string_view> open_log = nullptr;
  Opener<TableReader, std::string_view> open_table = nullptr;
};

// Each is defined in the file of its name.
Format ArgusFormat();
Format AzureFormat();
Format EveFormat();
Format GoogleFormat();
Format ZeekFormat();
Format ZeekTableFormat();
// In one_way_table.cc.
Format AwsFormat();
Format NfdumpFormat();

// Tried in order, after captures and exports and before plain tables.
inline constexpr std::array kMonitorFormats = {AzureFormat, GoogleFormat,    EveFormat,
                                               ZeekFormat,  ZeekTableFormat, ArgusFormat,
                                               AwsFormat,   NfdumpFormat};

inline constexpr std::string_view kOnlyTextIsFollowed =
    "it is a capture or an export, and only logs and tables can be followed; give it to "
    "`driftgate send`";

// What a file that begins with `head` holds, as far as its format tells, or why it cannot be read.
absl::StatusOr<FileContent> ContentOf(std::string_view head, const InputOptions& options);

// Reads a whole file, in the format that the options name or else the one that its content shows.
// `file` words the warnings. `stream` and `context` must outlive the source.
absl::StatusOr<std::unique_ptr<FlowSource>> OpenSource(ByteStream& stream, const std::string& file,
                                                       ReadContext& context);

// The same for a file that is given line by line and begins with `head`.
absl::StatusOr<std::unique_ptr<LineParser>> OpenLineParser(std::string_view head,
                                                           const std::string& file,
                                                           ReadContext& context);

// For Zeek's logs of names and of open connections. Each listing of a connection is a flow.
absl::StatusOr<std::unique_ptr<LineParser>> OpenBesideFlows(std::string_view head,
                                                            const std::string& file,
                                                            ReadContext& context);

}  // namespace driftgate
