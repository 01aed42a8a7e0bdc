#include "lib/ingest/formats/netflow/templates.h"

#include "driftgate/internal/checkpoint.pb.h"

namespace driftgate {
namespace {

using Stored = internal::ExporterMemory;

absl::Status DamagedTemplates() { return DataLoss("the stored templates are damaged"); }

void StoreDomain(const ExportDomain& domain, Stored::Domain& stored) {
  stored.set_exporter(domain.exporter.bytes().data(), domain.exporter.bytes().size());
  stored.set_port(domain.port);
  stored.set_version(domain.version);
  stored.set_id(domain.id);
}

absl::StatusOr<ExportDomain> RestoreDomain(const Stored::Domain& stored) {
  const Bytes address = BytesOf(stored.exporter());
  if (!address.empty() && address.size() != 4 && address.size() != 16) return DamagedTemplates();
  return ExportDomain{IpAddress(address), static_cast<uint16_t>(stored.port()),
                      static_cast<uint16_t>(stored.version()), stored.id()};
}

absl::StatusOr<ExportTemplate> RestoreTemplate(const Stored::Template& stored) {
  if (stored.fields().empty() || std::cmp_greater(stored.fields_size(), ExportTemplate::kMaxFields))
    return DamagedTemplates();
  ExportTemplate layout{.is_options = stored.is_options()};
  for (const Stored::Field& field : stored.fields()) {
    if (field.length() == 0 || field.length() > UINT16_MAX) return DamagedTemplates();
    layout.fields.push_back({field.enterprise(), static_cast<uint16_t>(field.element()),
                             static_cast<uint16_t>(field.length())});
  }
  return layout;
}

}  // namespace

const ExportTemplate* ExportTemplates::FindOnAnyPort(const ExportDomain& domain, uint16_t id) {
  const uint16_t* port = last_ports_.Find({domain.OnPort(0), id});
  return port != nullptr ? Find(domain.OnPort(*port), id) : nullptr;
}

bool ExportTemplates::Define(const ExportDomain& domain, uint16_t id, ExportTemplate layout) {
  Forget(domain, id);
  const bool full = templates_.size() == kMaxTemplates;
  if (full) templates_.EraseOldest();
  templates_.Add({domain, id}, std::move(layout));
  last_ports_.Put({domain.OnPort(0), id}, domain.port, kMaxTemplates);
  return full;
}

DomainOptions ExportTemplates::OptionsOf(const ExportDomain& domain) {
  const DomainOptions* options = options_.Find(domain);
  if (options == nullptr) options = options_.Find(domain.OnPort(0));
  return options != nullptr ? *options : DomainOptions();
}

void ExportTemplates::SetOptions(const ExportDomain& domain, const DomainOptions& options) {
  options_.Put(domain, options, kMaxTemplates);
  options_.Put(domain.OnPort(0), options, kMaxTemplates);
}

std::string ExportTemplates::Serialize() const {
  Stored memory;
  for (const auto& [key, layout] : templates_.entries()) {
    Stored::Template& stored = *memory.add_templates();
    StoreDomain(key.first, *stored.mutable_domain());
    stored.set_id(key.second);
    stored.set_is_options(layout.is_options);
    for (const TemplateField& field : layout.fields) {
      Stored::Field& added = *stored.add_fields();
      added.set_enterprise(field.enterprise);
      added.set_element(field.element);
      added.set_length(field.length);
    }
  }
  for (const auto& [domain, options] : options_.entries()) {
    Stored::Options& stored = *memory.add_options();
    StoreDomain(domain, *stored.mutable_domain());
    if (options.boot_epoch_ms) stored.set_boot_epoch_ms(*options.boot_epoch_ms);
    stored.set_sampling(options.sampling);
  }
  return memory.SerializeAsString();
}

absl::Status ExportTemplates::Restore(std::string_view bytes) {
  Stored memory;
  if (!memory.ParseFromArray(bytes.data(), static_cast<int>(bytes.size())))
    return DamagedTemplates();
  for (const Stored::Template& stored : memory.templates()) {
    ASSIGN_OR_RETURN(const ExportDomain domain, RestoreDomain(stored.domain()));
    ASSIGN_OR_RETURN(ExportTemplate layout, RestoreTemplate(stored));
    Define(domain, stored.id(), std::move(layout));
  }
  for (const Stored::Options& stored : memory.options()) {
    ASSIGN_OR_RETURN(const ExportDomain domain, RestoreDomain(stored.domain()));
    DomainOptions options{.sampling = stored.sampling()};
    if (stored.has_boot_epoch_ms()) options.boot_epoch_ms = stored.boot_epoch_ms();
    options_.Put(domain, options, kMaxTemplates);
  }
  return absl::OkStatus();
}

}  // namespace driftgate
