#pragma once

#include <mutex>
#include <utility>

#include "driftgate/v1/label_service.pb.h"
#include "lib/ingest/signature_hit.h"

namespace driftgate {

// Holds the alerts of followed Suricata logs until the coordinator takes them. Thread-safe.
class SignatureInbox {
 public:
  // Bulk labels are capped anyway, so what a storm brings beyond this is dropped.
  static constexpr int kCapacity = 16'384;

  void Add(const SignatureAlert& alert) {
    std::optional<v1::SignatureHit> hit = ToHit(alert);
    const std::lock_guard lock(mutex_);
    if (hit && waiting_.hits_size() < kCapacity) *waiting_.add_hits() = *std::move(hit);
  }

  v1::SubmitSignatureHitsRequest Take() {
    const std::lock_guard lock(mutex_);
    return std::exchange(waiting_, {});
  }

 private:
  std::mutex mutex_;
  v1::SubmitSignatureHitsRequest waiting_;
};

}  // namespace driftgate
