#pragma once

#include <cstdint>
#include <string>

#include "lib/capture/options.h"
#include "lib/flow/feature_sets.h"
#include "lib/flow/host_context.h"
#include "lib/flow/sighting.h"
#include "lib/ingest/tables/options.h"

namespace driftgate {

class Lanes;

struct InputOptions {
  // Recognised from each file's content if empty.
  std::string format;
  // The feature set that the input must give, if any.
  std::string features;
  // For when neither `features` nor a model names one.
  std::string default_features = "packets.v1";
  // What Suricata and Argus count of each packet before its IP header, VLAN tags aside.
  int link_header_bytes = 14;
  // If not null, they decode captures and logs ahead of the reader. No flow depends on it.
  Lanes* lanes = nullptr;
  // If not, a reader may leave the flows' features unset.
  bool needs_features = true;
  // Whether batches also get the names and the signature alerts that the input has.
  bool sightings = false;
  CsvOptions csv;
  MeterOptions meter;
  HostContextOptions hosts;
};

// The set that a source is to compute: the `expected` one, else the one that the options name. A
// source that does not see packets gets the default's counterpart among the counter sets, and is
// refused if more is asked of it.
absl::StatusOr<const FeatureSet*> ChooseFeatureSet(const InputOptions& options,
                                                   const v1::FeatureSchema* expected,
                                                   bool sees_packets);

}  // namespace driftgate
