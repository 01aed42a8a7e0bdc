// What a Problem's `cause` can be.
#pragma once

#include <array>
#include <string_view>

namespace driftgate::cause {

inline constexpr std::string_view kBadConfiguration = "bad-configuration";
inline constexpr std::string_view kFullDisk = "full-disk";
inline constexpr std::string_view kHiddenPath = "hidden-path";
inline constexpr std::string_view kMissingPath = "missing-path";
inline constexpr std::string_view kUnreadablePath = "unreadable-path";
inline constexpr std::string_view kUnwritablePath = "unwritable-path";
inline constexpr std::string_view kBusyPort = "busy-port";
inline constexpr std::string_view kDaemonDown = "daemon-down";
inline constexpr std::string_view kFailingStore = "failing-store";
inline constexpr std::string_view kNoSource = "no-source";
inline constexpr std::string_view kFailingSource = "failing-source";
inline constexpr std::string_view kSilentSource = "silent-source";
inline constexpr std::string_view kFailingFleet = "failing-fleet";
inline constexpr std::string_view kFailingOutput = "failing-output";
inline constexpr std::string_view kWrongHome = "wrong-home";
inline constexpr std::string_view kUnreadableInput = "unreadable-input";
inline constexpr std::string_view kDroppedPackets = "dropped-packets";
inline constexpr std::string_view kOneSidedTraffic = "one-sided-traffic";
inline constexpr std::string_view kSampledTraffic = "sampled-traffic";
inline constexpr std::string_view kWrongClock = "wrong-clock";
inline constexpr std::string_view kNeedsRestart = "needs-restart";
inline constexpr std::string_view kUnansweredQuestions = "unanswered-questions";

// The gravest first, and a cause before its effects.
inline constexpr std::array kAll = {
    kBadConfiguration, kFullDisk,           kHiddenPath,      kMissingPath,    kUnreadablePath,
    kUnwritablePath,   kBusyPort,           kDaemonDown,      kFailingStore,   kNoSource,
    kFailingSource,    kSilentSource,       kFailingFleet,    kFailingOutput,  kWrongHome,
    kUnreadableInput,  kDroppedPackets,     kOneSidedTraffic, kSampledTraffic, kWrongClock,
    kNeedsRestart,     kUnansweredQuestions};

}  // namespace driftgate::cause
