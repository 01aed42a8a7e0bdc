// An analyst's file of answers.
#include "lib/ingest/tables/label_file.h"
#include "tests/fuzz/text_input.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const driftgate::File file(fdopen(memfd_create("labels", MFD_CLOEXEC), "w"));
  std::fwrite(data, 1, size, file.get());
  std::fflush(file.get());
  const auto rows = driftgate::ReadLabelFile(fmt::format("/dev/fd/{}", fileno(file.get())), {});
  if (!rows.ok()) return 0;
  for (const driftgate::LabelRow& row : *rows) {
    driftgate::v1::LabelSubmission sent;
    driftgate::Require(!row.label.ok() || sent.ParseFromString(row.label->SerializeAsString()),
                       "the daemon can decode the label");
  }
  return 0;
}
