#include "daemon/access/connections.h"

#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <map>
#include <utility>

#include <gtest/gtest.h>

namespace driftgate {
namespace {

class ConnectionsTest : public testing::Test {
 protected:
  ~ConnectionsTest() override {
    for (const auto& [name, ends] : sockets_) {
      for (const int end : ends) close(end);
    }
  }

  bool Connect(const std::string& name) {
    EXPECT_EQ(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, sockets_[name].data()), 0);
    return connections_.Add(sockets_[name][0], name, /*limit=*/2);
  }

  bool WasShutDown(const std::string& name) {
    char byte = 0;
    return read(sockets_[name][1], &byte, 1) == 0;
  }

  Connections connections_;
  // The server's end, and the client's.
  std::map<std::string, std::array<int, 2>> sockets_;
};

TEST_F(ConnectionsTest, AStrangerMakesRoomBeforeAnOlderCaller) {
  Connect("caller");
  connections_.Use("caller");
  Connect("stranger");
  EXPECT_TRUE(Connect("new"));
  EXPECT_TRUE(WasShutDown("stranger"));
  EXPECT_FALSE(WasShutDown("caller"));
}

TEST_F(ConnectionsTest, ABusyOneIsNeverClosed) {
  Connect("first");
  Connect("second");
  const auto first_call = connections_.Use("first");
  auto second_call = connections_.Use("second");
  EXPECT_FALSE(Connect("refused"));
  second_call.reset();
  EXPECT_TRUE(Connect("admitted"));
  EXPECT_TRUE(WasShutDown("second"));
  EXPECT_FALSE(WasShutDown("first"));
}

TEST_F(ConnectionsTest, ADescriptorThatIsUsedAgainIsAnotherConnection) {
  Connect("closed");
  Connect("open");
  const int reused = std::exchange(sockets_["closed"][0], -1);
  close(reused);
  EXPECT_TRUE(Connect("new"));
  ASSERT_EQ(sockets_["new"][0], reused);
  EXPECT_FALSE(WasShutDown("new"));
  EXPECT_FALSE(WasShutDown("open"));
}

}  // namespace
}  // namespace driftgate
