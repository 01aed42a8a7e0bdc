// Checks of paths and disks, by the effective user and groups of this process.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "lib/doctor/problems.h"

namespace driftgate {

// `path` and, if that is a folder, the conn logs and eve.json files directly in it: what must be
// readable for it to be followed.
std::vector<std::string> LogsAt(const std::string& path);

// `key` is the setting that names the path.
void CheckReadable(std::string_view key, const std::string& path, Problems& problems);
// A folder that is missing can be made, but a file's folder must be there.
void CheckWritable(std::string_view key, const std::string& path, bool is_folder,
                   Problems& problems);
// Of the disks that these are on, or will be. `alerts_file` may be empty.
void CheckDisks(const std::string& state_dir, const std::string& alerts_file, Problems& problems);

}  // namespace driftgate
