#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "lib/base/status.h"
#include "lib/capture/packet.h"
#include "lib/capture/recent_map.h"

namespace driftgate {

// One observation domain of one exporter. Exporters behind one address differ in their port.
struct ExportDomain {
  IpAddress exporter;
  uint16_t port = 0;
  uint16_t version = 0;
  uint32_t id = 0;

  ExportDomain OnPort(uint16_t other) const { return {exporter, other, version, id}; }

  bool operator==(const ExportDomain&) const = default;
  template <typename H>
  friend H AbslHashValue(H hash, const ExportDomain& domain) {
    return H::combine(HashAddress(std::move(hash), domain.exporter), domain.port, domain.version,
                      domain.id);
  }
};

struct TemplateField {
  // Each record then gives the length before the value.
  static constexpr uint16_t kVariable = 65535;

  uint32_t enterprise = 0;
  uint16_t element = 0;
  uint16_t length = 0;
};

struct ExportTemplate {
  static constexpr size_t kMaxFields = 512;

  // Its records describe the exporter rather than flows.
  bool is_options = false;
  // At least one, and none of length 0.
  std::vector<TemplateField> fields;
};

// What a domain's options records have said.
struct DomainOptions {
  std::optional<uint64_t> boot_epoch_ms;
  // One packet in this many is metered; 0 if that is not known.
  uint64_t sampling = 0;
  // Whether its "post" counts have proved to be those of the reply. Learned again after a restart.
  bool post_counts_are_replies = false;
};

// What exporters have announced. Beyond the limit, what was used longest ago is forgotten. Not
// thread-safe.
class ExportTemplates {
 public:
  static constexpr size_t kMaxTemplates = 16'384;

  // Null if it is not known. Valid until the next definition.
  const ExportTemplate* Find(const ExportDomain& domain, uint16_t id) {
    return templates_.Find({domain, id});
  }
  // The one that was last defined from any port of the address, since a relay may change the port.
  const ExportTemplate* FindOnAnyPort(const ExportDomain& domain, uint16_t id);
  // Replaces any of the same id. Returns whether another was forgotten to make room.
  bool Define(const ExportDomain& domain, uint16_t id, ExportTemplate layout);
  void Forget(const ExportDomain& domain, uint16_t id) { templates_.Erase({domain, id}); }

  // If the port has none, those that were last set from any port.
  DomainOptions OptionsOf(const ExportDomain& domain);
  void SetOptions(const ExportDomain& domain, const DomainOptions& options);

  std::string Serialize() const;
  // Adds what Serialize wrote.
  absl::Status Restore(std::string_view bytes);

 private:
  RecentMap<std::pair<ExportDomain, uint16_t>, ExportTemplate> templates_;
  RecentMap<ExportDomain, DomainOptions> options_;
  // The port that last defined each template. Keys have port 0.
  RecentMap<std::pair<ExportDomain, uint16_t>, uint16_t> last_ports_;
};

}  // namespace driftgate
