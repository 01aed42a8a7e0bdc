#include "daemon/net/acceptor.h"

#include <sys/resource.h>

#include <algorithm>
#include <cstring>

#include <boost/asio/post.hpp>

namespace driftgate {
namespace {

constexpr auto kAcceptRetry = std::chrono::milliseconds(100);
// A failure that lasts is met again at every retry, so one of this age is over.
constexpr auto kFailureAge = std::chrono::seconds(2);
constexpr auto kHung = std::chrono::seconds(10);

}  // namespace

size_t ConnectionLimit() {
  rlimit descriptors{};
  getrlimit(RLIMIT_NOFILE, &descriptors);
  return std::min<size_t>(256, descriptors.rlim_cur / 4);
}

Acceptor::Acceptor(boost::asio::io_context& io, const Protocol::endpoint& endpoint, Handler handler)
    : socket_(io, endpoint),
      endpoint_(socket_.local_endpoint()),
      handler_(std::move(handler)),
      retry_(io) {
  Accept();
}

boost::asio::ip::tcp::endpoint Acceptor::tcp_endpoint() const {
  boost::asio::ip::tcp::endpoint endpoint;
  endpoint.resize(endpoint_.size());
  std::memcpy(endpoint.data(), endpoint_.data(), endpoint_.size());
  return endpoint;
}

void Acceptor::Accept() {
  socket_.async_accept([this](const boost::system::error_code& error, Protocol::socket peer) {
    if (!socket_.is_open()) return;
    if (!error) {
      handler_(std::move(peer));
      return Accept();
    }
    // Such as for want of descriptors, which trying again at once would not mend.
    retry_.expires_after(kAcceptRetry);
    retry_.async_wait([this](const boost::system::error_code&) { Accept(); });
    const std::lock_guard lock(mutex_);
    failure_ = error;
    failed_at_ = Clock::now();
  });
}

absl::Status Acceptor::Check() {
  const Clock::time_point now = Clock::now();
  const std::lock_guard lock(mutex_);
  if (!unanswered_since_) {
    unanswered_since_ = now;
    boost::asio::post(retry_.get_executor(), [this] {
      const std::lock_guard answering(mutex_);
      unanswered_since_.reset();
    });
  } else if (now - *unanswered_since_ > kHung) {
    return absl::UnavailableError("its thread has hung");
  }
  if (!failure_ || now - failed_at_ > kFailureAge) return absl::OkStatus();
  return absl::UnavailableError("cannot accept a connection: " + failure_.message());
}

}  // namespace driftgate
