#pragma once

#include <chrono>
#include <functional>
#include <mutex>
#include <optional>
#include <utility>

#include <boost/asio/basic_socket_acceptor.hpp>
#include <boost/asio/generic/stream_protocol.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/steady_timer.hpp>

#include "lib/base/status.h"

namespace driftgate {

// How many connections one listener may hold: 256, or a quarter of the process's descriptors if
// that is less. So clients cannot take those that the store and the sources need.
size_t ConnectionLimit();

// A listening socket, TCP or Unix, that no failure to accept ends. Stop `io` before destroying it.
class Acceptor {
 public:
  using Protocol = boost::asio::generic::stream_protocol;
  // Runs on the thread of `io`.
  using Handler = std::function<void(Protocol::socket)>;

  // Throws boost::system::system_error if it cannot listen.
  Acceptor(boost::asio::io_context& io, const Protocol::endpoint& endpoint, Handler handler);

  // Of a TCP listener, with the port that it got.
  boost::asio::ip::tcp::endpoint tcp_endpoint() const;
  // For the thread of `io`.
  void Close() { socket_.close(); }
  // Fails while accepting does, or if the thread of `io` has hung since an earlier check.
  // Thread-safe.
  absl::Status Check();

 private:
  using Clock = std::chrono::steady_clock;

  void Accept();

  boost::asio::basic_socket_acceptor<Protocol> socket_;
  const Protocol::endpoint endpoint_;
  const Handler handler_;
  boost::asio::steady_timer retry_;

  std::mutex mutex_;
  // Guarded by `mutex_`.
  boost::system::error_code failure_;
  Clock::time_point failed_at_;
  std::optional<Clock::time_point> unanswered_since_;
};

}  // namespace driftgate
