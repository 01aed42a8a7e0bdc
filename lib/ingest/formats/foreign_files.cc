#include "lib/ingest/formats/foreign_files.h"

#include <algorithm>
#include <array>

#include <absl/strings/ascii.h>

#include "lib/flow/address.h"
#include "lib/ingest/files/tar.h"
#include "lib/ingest/lines.h"
#include "lib/ingest/tables/csv_rows.h"

namespace driftgate {
namespace {

using std::string_view_literals::operator""sv;

struct ForeignFile {
  // Found at the start of a file or, for the later tables, anywhere in its first lines.
  std::string_view sign;
  std::string_view advice;
};

constexpr std::string_view kNfcapd = "an nfcapd file; print it with nfdump -r FILE -o csv";
constexpr std::string_view kNfdumpText = "nfdump's output in another form; print it with -o csv";
constexpr std::string_view kPacketList = "a printed list of packets; read the capture itself";
constexpr std::string_view kPicture = "a picture, which holds no flows";
constexpr std::string_view kOtherCapture =
    "another sniffer's capture; convert it with editcap -F pcapng";
constexpr std::string_view kArgusData =
    "Argus's binary data; print it with ra -r FILE -n -u -c , -Z b -s stime dur proto saddr sport "
    "dir daddr dport state spkts dpkts sbytes dbytes";

constexpr auto kByMagic = std::to_array<ForeignFile>({
    {"\x0c\xa5\x01\0"sv, kNfcapd},
    {"\x0c\xa5\x02\0"sv, kNfcapd},
    {"\xde\xad\xbe\xef", "a SiLK file; convert it with rwsilk2ipfix"},
    {"\xcf\x10", "a flow-tools file; print it with flow-export -f2"},
    {"snoop\0\0\0"sv, kOtherCapture},
    {"GMBU", kOtherCapture},
    {"XCP\0"sv, kOtherCapture},
    {"TRSNIFF data", kOtherCapture},
    {"ElfFile\0"sv, "a Windows event log, which holds no flows"},
    {"PAR1", "a Parquet file; save it as CSV"},
    {"ARROW1", "an Arrow file; save it as CSV"},
    {"\x89HDF", "an HDF5 file; save its table as CSV"},
    {"SQLite format 3\0"sv, "a SQLite database; export its table as CSV"},
    {"\xd0\xcf\x11\xe0", "an Excel 97 workbook or a like document; save it as CSV"},
    {"\x89PNG", kPicture},
    {"\xff\xd8\xff", kPicture},
    {"<?xml", "an XML document; save its table as CSV"},
    {"Obj\x01", "an Avro file; save it as CSV"},
    {"7z\xbc\xaf", "a 7-Zip archive; unpack it"},
    {"Rar!\x1a", "a RAR archive; unpack it"},
    {"\x1f\x9d", "packed by compress; unpack it with gzip -d"},
    {"\x89LZO", "packed by lzop; unpack it"},
    {"LZIP\x01", "packed by lzip; unpack it"},
    {"LPKSHHRH", "a systemd journal; print it with journalctl --file FILE -o cat"},
    {"\177ELF", "a program, which holds no flows"},
    {"%PDF-", "a PDF document, which holds no flows"},
    {"version https://git-lfs", "a Git LFS pointer and not the data; run git lfs pull"},
    {"<!DOCTYPE html", "a web page, perhaps from a download that failed"},
    {"<!doctype html", "a web page, perhaps from a download that failed"},
});

constexpr auto kByText = std::to_array<ForeignFile>({
    {">== Total ===", "Zeek's summary of connections; read the conn log beside it"},
    {"  [**] [", "a fast alert log, which holds no flows; read Suricata's eve.json"},
    {"StartTime      Flgs  Proto",
     "ra's output for a terminal; print it with ra -n -u -c , -s +spkts +sbytes +dur"},
    {"(uptime: ", "Suricata's statistics, which hold no flows; read its eve.json"},
    {"Date first seen  ", kNfdumpText},
    {"Flow Record: ", kNfdumpText},
    {"\"export_sysid\" :", kNfdumpText},
});

// Signs that count in the first line alone, since a table's rows may quote such logs.
constexpr auto kByFirstLine = std::to_array<ForeignFile>({
    {"\"No.\",\"Time\",\"Source\"", kPacketList},
    {"    1   0.000000", kPacketList},
    {": Flags [", kPacketList},
    {"jsonPayload.connection.", "Google's flow log as a table; download it as JSON"},
    {"\"_index\":", "Elasticsearch's JSON; export the search from Kibana as CSV"},
    {" OUT= ",
     "a packet filter's log, which holds no flows; export NetFlow or capture the traffic"},
    {",0-0-0,0-0-0,", "nfdump's CSV without its header; leave out -q"},
    {"%ASA-", "a Cisco ASA's syslog; have the firewall export NetFlow"},
});

// Argus begins with a management record that has the cookie of its version: 2, 3 or 5.
bool IsArgusData(std::string_view head) {
  constexpr std::array kCookies = {"\xe5\x61\x7a\xcb"sv, "\xe5\x71\x2d\xcb"sv,
                                   "\xe5\x71\x50\xcb"sv};
  return std::ranges::any_of(kCookies, [&](std::string_view cookie) {
    return head.substr(0, 12).find(cookie) != std::string_view::npos;
  });
}

// A time and then a uid such as "CYl7H53iN6mY9NyXJ8", or an epoch time and then an address.
bool IsZeekRow(std::string_view line) {
  const size_t tab = line.find('\t');
  if (tab == std::string_view::npos || !absl::ascii_isdigit(line[0])) return false;
  const std::string_view next = line.substr(tab + 1, line.find('\t', tab + 1) - tab - 1);
  if (line.find('.') == 10 && tab > 10 && IpAddress::Parse(next)) return true;
  return next.starts_with('C') && next.size() >= 15 && next.size() <= 19 &&
         std::ranges::all_of(next, absl::ascii_isalnum);
}

bool IsCloudWatchTable(std::string_view head) {
  return TakeLine(head).ends_with("message") &&
         TakeLine(head).find(" eni-") != std::string_view::npos;
}

absl::Status RefuseAs(std::string_view what) { return InvalidArgument("it is {}", what); }

}  // namespace

absl::Status RefuseForeignFile(std::string_view head) {
  for (const ForeignFile& file : kByMagic) {
    if (head.starts_with(file.sign)) return RefuseAs(file.advice);
  }
  if (IsArgusData(head)) return RefuseAs(kArgusData);
  if (LooksLikeTar(head))
    return RefuseAs("a tar archive, which is read from a file but not a pipe");
  if (head.starts_with("PK\x03\x04")) return RequireText(head);
  return absl::OkStatus();
}

absl::Status RefuseForeignText(std::string_view head) {
  if (IsCloudWatchTable(head))
    return RefuseAs("CloudWatch's table of AWS records; keep its message column, without the name");
  for (const ForeignFile& file : kByText) {
    if (head.substr(0, 128).find(file.sign) != std::string_view::npos) return RefuseAs(file.advice);
  }
  const std::string_view line = TakeLine(head);
  for (const ForeignFile& file : kByFirstLine) {
    if (line.find(file.sign) != std::string_view::npos) return RefuseAs(file.advice);
  }
  if (IsZeekRow(line))
    return RefuseAs("a Zeek log without its header; keep the header with zeek-cut -c");
  return absl::OkStatus();
}

}  // namespace driftgate
