// Files that the build puts into the binary.
#pragma once

#include <map>
#include <string_view>

namespace driftgate {

// Contents by file name.
using EmbeddedFiles = std::map<std::string_view, std::string_view>;

// The pages, styles, scripts and pictures of daemon/console.
EmbeddedFiles ConsoleFiles();
// Chart.js and chart_kit.js alone, for the reports.
EmbeddedFiles ChartFiles();
// `api.pb`: a FileDescriptorSet of proto/, with its comments.
EmbeddedFiles DescriptorFiles();

}  // namespace driftgate
