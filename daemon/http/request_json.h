// Fills a request message from JSON or from a URL's parameters. Errors name the field.
//
// Protobuf's own parser cannot give what docs/http.md promises: it knows no enum value without its
// prefix and no null in a list, takes a repeated key, and has no limit on the number of objects.
#pragma once

#include <string>
#include <string_view>

#include <absl/status/status.h>
#include <google/protobuf/message.h>

namespace driftgate {

// An empty object takes three bytes of JSON and a hundred times as much memory.
inline constexpr int kMaxJsonObjects = 32'768;

// The inverse of ToJson. It builds no document, and stops at the first value that does not fit the
// message, so JSON can nest no deeper than the message does. Null leaves a field unset.
absl::Status MergeJson(std::string_view text, google::protobuf::Message& message);

// Sets one field, or adds to a repeated one. `name` may be a path such as `actor.reason`.
absl::Status MergeParameter(const std::string& name, const std::string& value,
                            google::protobuf::Message& message);

// Whether JSON gives one value of the field as an object. Times are messages, but given as text.
bool IsJsonObject(const google::protobuf::FieldDescriptor& field);

}  // namespace driftgate
