// Protobuf's own JSON cannot give the documented output: it writes 64-bit numbers as strings, and
// enum values in capitals with their prefix.
#include "lib/base/json.h"

#include "lib/base/enum_name.h"
#include "lib/base/time.h"

namespace driftgate {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;

// One element of a repeated field or, with a negative index, a singular field.
Json ValueToJson(const Message& m, const FieldDescriptor* f, int i) {
  const google::protobuf::Reflection& r = *m.GetReflection();
  switch (f->cpp_type()) {
    case FieldDescriptor::CPPTYPE_INT32:
      return i < 0 ? r.GetInt32(m, f) : r.GetRepeatedInt32(m, f, i);
    case FieldDescriptor::CPPTYPE_INT64:
      return i < 0 ? r.GetInt64(m, f) : r.GetRepeatedInt64(m, f, i);
    case FieldDescriptor::CPPTYPE_UINT32:
      return i < 0 ? r.GetUInt32(m, f) : r.GetRepeatedUInt32(m, f, i);
    case FieldDescriptor::CPPTYPE_UINT64:
      return i < 0 ? r.GetUInt64(m, f) : r.GetRepeatedUInt64(m, f, i);
    case FieldDescriptor::CPPTYPE_DOUBLE:
      return i < 0 ? r.GetDouble(m, f) : r.GetRepeatedDouble(m, f, i);
    case FieldDescriptor::CPPTYPE_FLOAT:
      return i < 0 ? r.GetFloat(m, f) : r.GetRepeatedFloat(m, f, i);
    case FieldDescriptor::CPPTYPE_BOOL:
      return i < 0 ? r.GetBool(m, f) : r.GetRepeatedBool(m, f, i);
    case FieldDescriptor::CPPTYPE_STRING:
      return i < 0 ? r.GetString(m, f) : r.GetRepeatedString(m, f, i);
    case FieldDescriptor::CPPTYPE_ENUM:
      return EnumName(*f->enum_type(),
                      i < 0 ? r.GetEnumValue(m, f) : r.GetRepeatedEnumValue(m, f, i));
    case FieldDescriptor::CPPTYPE_MESSAGE:
      return ToJson(i < 0 ? r.GetMessage(m, f) : r.GetRepeatedMessage(m, f, i));
  }
  return nullptr;
}

}  // namespace

Json ToJson(const Message& message) {
  if (const auto* time = dynamic_cast<const google::protobuf::Timestamp*>(&message)) {
    return FormatTime(FromProto(*time));
  }
  const google::protobuf::Descriptor& type = *message.GetDescriptor();
  const google::protobuf::Reflection& reflection = *message.GetReflection();
  Json object = Json::object();
  for (int index = 0; index < type.field_count(); ++index) {
    const FieldDescriptor* field = type.field(index);
    if (field->is_repeated()) {
      Json& array = object[field->name()] = Json::array();
      for (int i = 0; i < reflection.FieldSize(message, field); ++i) {
        array.push_back(ValueToJson(message, field, i));
      }
    } else if (!field->has_presence() || reflection.HasField(message, field)) {
      object[field->name()] = ValueToJson(message, field, -1);
    }
  }
  return object;
}

std::string Dump(const Json& json, int indent) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace);
}

}  // namespace driftgate
