#include "lib/history/history_backup.h"

#include <filesystem>
#include <fstream>

#include "lib/history/history_format.h"
#include "lib/store/store.h"

namespace driftgate {
namespace {

// The length of the SQLite database that starts here, or 0 if none does. See "The Database Header"
// in https://www.sqlite.org/fileformat2.html.
int64_t DatabaseBytesAt(std::ifstream& file, int64_t offset) {
  std::string header(32, 0);
  file.seekg(offset).read(header.data(), std::ssize(header));
  file.clear();
  if (!header.starts_with("SQLite format 3")) return 0;
  const auto number = [&](size_t at, size_t length) {
    int64_t value = 0;
    for (const char byte : header.substr(at, length))
      value = value << 8 | static_cast<uint8_t>(byte);
    return value;
  };
  return (number(16, 2) == 1 ? 65'536 : number(16, 2)) * number(28, 4);
}

}  // namespace

absl::Status ExtractHistory(const std::string& backup, const std::string& to) {
  std::ifstream file(backup, std::ios::binary);
  if (!file) return FileError("open", backup);
  const int64_t start = DatabaseBytesAt(file, 0);
  const int64_t length = start == 0 ? 0 : DatabaseBytesAt(file, start);
  if (length == 0) return absl::OkStatus();
  if (file.seekg(0, std::ios::end).tellg() < start + length) return DataLoss("it is cut short");

  const std::string unchecked = to + ".unchecked";
  std::ofstream copy(unchecked, std::ios::binary);
  copy << file.seekg(start).rdbuf();
  copy.close();
  const absl::Status status = copy ? Store::OpenCopy(unchecked, to, HistoryFormat()).status()
                                   : FileError("write", unchecked);
  std::filesystem::remove(unchecked);
  return status;
}

}  // namespace driftgate
