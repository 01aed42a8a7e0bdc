#include "lib/ingest/formats/netflow/collector.h"

#include <linux/sock_diag.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <utility>

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/udp.hpp>

#include "lib/base/text.h"
#include "lib/ingest/formats/netflow/decoder.h"
#include "lib/ingest/formats/netflow/framing.h"

namespace driftgate {
namespace {

namespace ip = boost::asio::ip;

// Exporters send in bursts. The kernel grants no more than net.core.rmem_max.
constexpr int kSocketBufferBytes = 16 << 20;
// So that a poll, and a drain, end however fast datagrams come.
constexpr int kDatagramsPerPoll = 1024;
constexpr int kDatagramsPerDrain = 65'536;

absl::StatusOr<ip::udp::endpoint> ParseListen(const std::string& text) {
  const std::optional<SocketAddress> address = SocketAddress::Parse(text);
  if (!address) {
    return InvalidArgument(
        "netflow.listen: {} is not an address and a port, such as 0.0.0.0:2055 or [::]:4739",
        Quote(text));
  }
  return ip::udp::endpoint(ip::make_address(address->ip.ToString()), address->port);
}

absl::StatusOr<std::vector<Network>> ParseExporters(const std::vector<std::string>& texts) {
  std::vector<Network> networks;
  for (const std::string& text : texts) {
    const std::optional<Network> network = Network::Parse(text);
    if (!network) {
      return InvalidArgument(
          "netflow.exporters: {} is not an address or a network, such as 192.0.2.0/24",
          Quote(text));
    }
    networks.push_back(*network);
  }
  return networks;
}

// A socket on [::] shows an IPv4 sender as ::ffff:a.b.c.d.
IpAddress AddressOf(const ip::address& address) {
  if (address.is_v4()) return IpAddress(address.to_v4().to_bytes());
  const auto bytes = address.to_v6().to_bytes();
  return IpAddress(Bytes(bytes).last(address.to_v6().is_v4_mapped() ? 4 : 16));
}

class UdpCollector final : public ExportCollector {
 public:
  UdpCollector(std::vector<Network> allowed, const PairingOptions& pairing,
               std::string_view checkpoint, ReadReport& report)
      : allowed_(std::move(allowed)),
        report_(report),
        pairer_(pairing, report),
        decoder_("", templates_, pairer_, report) {
    if (const absl::Status restored = templates_.Restore(checkpoint); !restored.ok()) {
      report.warnings.push_back(MessageOf(restored) + "; waiting for exporters to repeat them");
    }
  }

  absl::Status Listen(const ip::udp::endpoint& address) {
    try {
      socket_.open(address.protocol());
      socket_.set_option(ip::udp::socket::receive_buffer_size(kSocketBufferBytes));
      socket_.non_blocking(true);
      socket_.bind(address);
      return absl::OkStatus();
    } catch (const boost::system::system_error& error) {
      return FailedPrecondition("cannot listen: {}; netflow.listen chooses the address",
                                error.code().message());
    }
  }

  uint16_t port() const override { return socket_.local_endpoint().port(); }

  absl::Status Poll(FlowBatch& batch, size_t limit, Duration wait, Time now) override {
    if (left_to_drain_) {
      while (TakeReady(batch, limit) && *left_to_drain_ > 0) {
        left_to_drain_ = Receive(now) ? *left_to_drain_ - 1 : 0;
        if (left_to_drain_ == 0) pairer_.Flush();
      }
      CountDrops();
      return absl::OkStatus();
    }
    if (!batch.full(limit) && !pairer_.Take(batch)) Await(wait);
    for (int i = 0; i < kDatagramsPerPoll && TakeReady(batch, limit) && Receive(now);) ++i;
    pairer_.AdvanceTo(now);
    TakeReady(batch, limit);
    CountDrops();
    if (!error_ || error_ == boost::asio::error::would_block) return absl::OkStatus();
    return FailedPrecondition("cannot receive: {}", error_.message());
  }

  void Drain() override { left_to_drain_ = left_to_drain_.value_or(kDatagramsPerDrain); }

  std::string Checkpoint() const override { return templates_.Serialize(); }

 private:
  void Await(Duration wait) {
    if (!std::exchange(awaiting_, true)) {
      socket_.async_wait(ip::udp::socket::wait_read,
                         [this](const boost::system::error_code&) { awaiting_ = false; });
    }
    loop_.restart();
    loop_.run_for(wait);
  }

  // Returns whether there was a datagram.
  bool Receive(Time now) {
    ip::udp::endpoint sender;
    const size_t size = socket_.receive_from(boost::asio::buffer(datagram_), sender, 0, error_);
    if (error_) return false;
    const IpAddress exporter = AddressOf(sender.address());
    const auto admits = [&](const Network& network) { return network.Contains(exporter); };
    if (allowed_.empty() || std::ranges::any_of(allowed_, admits)) {
      decoder_.Decode(Bytes(datagram_).first(size), {exporter, sender.port()}, now);
    } else if (report_.skipped.Add("exporter_not_allowed")) {
      report_.warnings.push_back(
          fmt::format("{} is not in netflow.exporters, and is ignored", exporter.ToString()));
    }
    return true;
  }

  // Returns whether the batch has room for more.
  bool TakeReady(FlowBatch& batch, size_t limit) {
    while (!batch.full(limit) && pairer_.Take(batch)) continue;
    return !batch.full(limit);
  }

  void CountDrops() {
    std::array<uint32_t, SK_MEMINFO_VARS> counts{};
    socklen_t size = sizeof(counts);
    if (getsockopt(socket_.native_handle(), SOL_SOCKET, SO_MEMINFO, counts.data(), &size) != 0)
      return;
    for (; drops_ != counts[SK_MEMINFO_DROPS]; ++drops_) report_.skipped.Add("kernel_drop");
  }

  const std::vector<Network> allowed_;
  ReadReport& report_;
  ExportTemplates templates_;
  RecordPairer pairer_;
  ExportDecoder decoder_;

  boost::asio::io_context loop_{1};
  ip::udp::socket socket_{loop_};
  std::vector<uint8_t> datagram_ = std::vector<uint8_t>(kMaxExportBytes);
  boost::system::error_code error_;
  bool awaiting_ = false;
  uint32_t drops_ = 0;
  // Once a drain has begun: how many more datagrams it may take from the kernel's queue.
  std::optional<int> left_to_drain_;
};

}  // namespace

absl::Status CheckCollectorOptions(const CollectorOptions& options) {
  RETURN_IF_ERROR(ParseListen(options.listen).status());
  return ParseExporters(options.exporters).status();
}

absl::StatusOr<std::unique_ptr<ExportCollector>> ExportCollector::Open(
    const CollectorOptions& options, std::string_view checkpoint, ReadReport& report) {
  ASSIGN_OR_RETURN(const ip::udp::endpoint address, ParseListen(options.listen));
  ASSIGN_OR_RETURN(std::vector<Network> allowed, ParseExporters(options.exporters));
  auto collector =
      std::make_unique<UdpCollector>(std::move(allowed), options.pairing, checkpoint, report);
  RETURN_IF_ERROR(collector->Listen(address));
  return collector;
}

}  // namespace driftgate
