#include "lib/ingest/tables/column_names.h"

#include <algorithm>
#include <array>

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>

#include "lib/flow/address.h"
#include "lib/ingest/tables/cells.h"

namespace driftgate {
namespace {

// Every list here holds ColumnKeys, separated by spaces.
struct KnownColumn {
  Field field;
  // Whether the column is a feature as well.
  bool feature;
  // In order of preference.
  std::string_view keys;
  // Names that mean this only if the column holds addresses.
  std::string_view loose_keys;
};

constexpr auto kKnownColumns = std::to_array<KnownColumn>({
    {Field::kSourceId, false, "sourceid id uid zeekuid zeeksessionid"},
    {Field::kCommunityId, false, "communityid networkcommunityid"},
    {Field::kSrcIp, false,
     "srcip sourceip srcaddr saddr idorigh ipv4srcaddr srcipaddr sourceaddress srcaddress "
     "sourceipaddress sourceipv4address ipsrc clientip",
     "src source sa client"},
    {Field::kDestIp, false,
     "destip dstip destinationip dstaddr daddr idresph ipv4dstaddr dstipaddr destinationaddress "
     "dstaddress destaddress destinationipaddress destinationipv4address ipdst serverip",
     "dest dst destination da server"},
    {Field::kSrcPort, false,
     "srcport sourceport sport idorigp l4srcport srcpt sourcetransportport clientport "
     "spt origport srcportnumber sourceportnumber"},
    {Field::kDestPort, true,
     "destport dstport destinationport dsport dport idrespp l4dstport dstpt "
     "destinationtransportport serverport dpt respport dstportnumber destinationportnumber"},
    // Splunk's `protocol` is the network layer's, and Elastic's is the application's.
    {Field::kProto, true,
     "proto transport networktransport networkiananumber protocol ipprotocol protocolidentifier"},
    // A SIEM's own timestamp may say only when the flow was logged.
    {Field::kStart, false,
     "start starttime stime eventstart flowstart bidirectionalfirstseenms firstseen datefirstseen "
     "timestamp ts flowstartmilliseconds datetime time eventtime timegenerated"},
    {Field::kEnd, false,
     "end endtime ltime lasttime eventend flowend bidirectionallastseenms lastseen "
     "flowendmilliseconds"},
    {Field::kDurationSeconds, true, "duration dur"},
    {Field::kDurationMilliseconds, true,
     "durationms bidirectionaldurationms flowdurationmilliseconds"},
    {Field::kDurationMicroseconds, true, "flowduration"},
    {Field::kDurationNanoseconds, true, "eventduration"},
    {Field::kPacketsFwd, true,
     "packetsfwd totalfwdpackets totalfwdpacket totfwdpkts spkts srcpkts origpkts src2dstpackets "
     "sourcepackets packetsout flowpktstoserver inpkts"},
    {Field::kPacketsBwd, true,
     "packetsbwd totalbackwardpackets totalbwdpackets totbwdpkts dpkts dstpkts resppkts "
     "dst2srcpackets destinationpackets packetsin flowpktstoclient outpkts"},
    // CICFlowMeter counts payload bytes and UNSW-NB15 does not say which, so neither is here.
    // Splunk's bytes_out left the source, and so did NetFlow's IN_BYTES.
    {Field::kBytesFwd, true, "bytesfwd srcipbytes origipbytes sourcebytes bytesout inbytes"},
    {Field::kBytesBwd, true, "bytesbwd dstipbytes respipbytes destinationbytes bytesin outbytes"},
    {Field::kFrameBytesFwd, true, "src2dstbytes flowbytestoserver"},
    {Field::kFrameBytesBwd, true, "dst2srcbytes flowbytestoclient"},
    {Field::kState, true, "connstate zeekconnectionstate outcome"},
    {Field::kAction, true, "action eventaction"},
    {Field::kFlags, true, "tcpflags tcpflag flags tcpcontrolbits netflowtcpcontrolbits"},
    {Field::kFlagsFwd, true, "clienttcpflags"},
    {Field::kFlagsBwd, true, "servertcpflags"},
    {Field::kSynsFwd, true, "src2dstsynpackets"},
    {Field::kSynsBwd, true, "dst2srcsynpackets"},
    {Field::kResetsBwd, true, "dst2srcrstpackets"},
    {Field::kLabel, false, "label class isattack target"},
    {Field::kFamily, false, "attackcat type attacktype attack detailedlabel category"},
});

constexpr std::string_view kLeakingKeys =
    "flowid index unnamed0 srcmac dstmac dnsquery sslsubject sslissuer httpuri attemptedcategory "
    "subcategory year month day weekday hour minute requestedservername hostname agentname "
    "observername host sourcetype splunkserver linecount punct eventtype eventoriginal "
    "source tag timestartpos timeendpos no nr row rownum rownumber idx seq serial session "
    "sessionid sp eventid recordid rowid connid connectionid alertid reason obs";
// A name leaks if it has one of these words, or ends in one of the next.
constexpr std::string_view kLeakingWords =
    "seen timestamp date datetime remark remarks comment comments note notes description analyst "
    "reviewer ticket verdict triage observation observations annotation justification explanation "
    "rationale memo bemerkung bemerkungen kommentar commentaire comentario comentarios";
constexpr std::string_view kLeakingLastWords =
    "id uid uuid guid ip addr address mac oui domain hostname message sport srcport sourceport";
constexpr std::string_view kSourceWords = "src source client orig";
// With these, a column of numbers the size of epoch times holds times.
constexpr std::string_view kTimeWords =
    "time ts epoch start end first last begin stop at created received ingested";
// ToN-IoT's categories are all "-" for its first 20,000 rows, so they cannot be told by content.
constexpr std::string_view kKnownCategories =
    "service dnsaa dnsrd dnsra dnsrejected sslversion sslcipher sslresumed sslestablished "
    "httpmethod httpuseragent httporigmimetypes httprespmimetypes weirdname weirdnotice useragent";

auto KeysIn(std::string_view list) {
  return absl::StrSplit(absl::string_view(list.data(), list.size()), ' ', absl::SkipEmpty());
}

bool HasKey(std::string_view list, const std::string& key) {
  const auto keys = KeysIn(list);
  return std::find(keys.begin(), keys.end(), key) != keys.end();
}

// "nat", "src" and "port" for "NAT src_port" or "natSrcPort".
std::vector<std::string> WordsOfName(std::string_view name) {
  std::string spaced;
  for (size_t i = 0; i < name.size(); ++i) {
    if (i > 0 && absl::ascii_isupper(name[i]) && absl::ascii_islower(name[i - 1])) spaced += ' ';
    spaced += absl::ascii_isalnum(name[i]) ? absl::ascii_tolower(name[i]) : ' ';
  }
  std::vector<std::string> words = KeysIn(spaced);
  std::erase(words, "keyword");
  return words;
}

bool IsAddress(std::string_view cell) { return IpAddress::Parse(cell).has_value(); }

bool IsAddressOrDate(std::string_view cell) {
  const auto count = [&](char mark) { return std::ranges::count(cell, mark); };
  const bool dated = absl::ascii_isdigit(cell.front()) && (count('/') == 2 || count('-') >= 2);
  return dated || count(':') >= 2 || IsAddress(cell);
}

// From 2001 to 2065, in seconds or a smaller unit.
bool IsEpochTime(std::string_view cell) {
  double number = ParseNumber(cell, '.').value_or(ParseNumber(cell, ',').value_or(0));
  for (int unit = 0; unit < 3 && number > 1e11; ++unit) number /= 1000;
  return number >= 1e9 && number < 3e9;
}

bool IsConstant(const std::vector<TextRow>& sample, size_t column) {
  return std::ranges::all_of(
      sample, [&](const TextRow& row) { return row[column] == sample.front()[column]; });
}

bool NameLeaks(std::string_view name) {
  const std::string key = ColumnKey(name);
  // A SIEM's own columns begin with an underscore or an @.
  if (name.starts_with('_') || name.starts_with('@') || HasKey(kLeakingKeys, key)) return true;
  for (const KnownColumn& known : kKnownColumns) {
    if (HasKey(known.keys, key)) return !known.feature;
  }
  const std::vector<std::string> words = WordsOfName(name);
  const auto has = [&](std::string_view list) {
    return std::ranges::any_of(words, [&](const std::string& word) { return HasKey(list, word); });
  };
  return has(kLeakingWords) || (!words.empty() && HasKey(kLeakingLastWords, words.back())) ||
         (has(kSourceWords) && words.back() == "port");
}

}  // namespace

std::string ColumnKey(std::string_view name) {
  for (const std::string_view prefix : {"_source.", "All_Traffic."}) {
    if (name.starts_with(prefix)) name.remove_prefix(prefix.size());
  }
  if (name.ends_with(".keyword")) name = name.substr(0, name.rfind('.'));
  return Keyword(name);
}

std::optional<size_t> FindColumn(const TextRow& header, std::string_view keys) {
  for (const absl::string_view key : KeysIn(keys)) {
    const auto found = std::ranges::find(header, std::string(key), ColumnKey);
    if (found != header.end()) return found - header.begin();
  }
  return std::nullopt;
}

std::optional<size_t> FindField(Field field, const TextRow& header,
                                const std::vector<TextRow>& sample) {
  const KnownColumn& known = *std::ranges::find(kKnownColumns, field, &KnownColumn::field);
  const bool is_address = field == Field::kSrcIp || field == Field::kDestIp;
  const auto fits = [&](std::string_view cell) { return !is_address || IsAddress(cell); };
  TextRow keys(header.size());
  std::ranges::transform(header, keys.begin(), ColumnKey);
  // A label column that is still empty is the label column all the same.
  for (const std::string_view list : {known.keys, known.loose_keys}) {
    for (const absl::string_view key : KeysIn(field == Field::kLabel ? "" : list)) {
      for (size_t column = 0; column < keys.size(); ++column) {
        if (keys[column] == key && Mostly(sample, column, fits)) return column;
      }
    }
  }
  return FindColumn(header, known.keys);
}

bool LeaksAnswer(const TextRow& header, const std::vector<TextRow>& sample, size_t column) {
  const std::string& name = header[column];
  if (IsKnownCategory(name)) return false;
  if (NameLeaks(name) || Mostly(sample, column, IsAddressOrDate)) return true;
  const auto names_time = [](const std::string& word) { return HasKey(kTimeWords, word); };
  if (std::ranges::any_of(WordsOfName(name), names_time) && Mostly(sample, column, IsEpochTime))
    return true;
  // Times under any name. No count or size varies within their range for row after row.
  const auto is_timed = [&](const TextRow& row) { return IsEpochTime(row[column]); };
  if (sample.size() >= 8 && std::ranges::all_of(sample, is_timed) && !IsConstant(sample, column))
    return true;
  // Remarks under any name: phrases that someone wrote beside some of the rows.
  const auto is_phrase = [](std::string_view cell) {
    return cell.find(' ') != std::string_view::npos && !LooksNumeric(cell) && !HasUnit(cell);
  };
  return Mostly(sample, column, is_phrase) &&
         std::ranges::any_of(sample, [&](const TextRow& row) { return row[column].empty(); });
}

bool IsKnownCategory(std::string_view name) { return HasKey(kKnownCategories, ColumnKey(name)); }

}  // namespace driftgate
