#include "lib/base/codec.h"

#include <memory>

#include <openssl/sha.h>
#include <zstd.h>

namespace driftgate {

std::string Compress(std::string_view bytes) {
  thread_local const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context(ZSTD_createCCtx(),
                                                                                  ZSTD_freeCCtx);
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_compressionLevel, 1);
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_checksumFlag, 1);
  std::string frame(ZSTD_compressBound(bytes.size()), '\0');
  const size_t size =
      ZSTD_compress2(context.get(), frame.data(), frame.size(), bytes.data(), bytes.size());
  Require(ZSTD_isError(size) == 0, "compression fits its bound");
  return frame.substr(0, size);
}

absl::StatusOr<std::string> Decompress(std::string_view frame, size_t limit_bytes) {
  // Zstandard's two error values are above any limit.
  const auto size = ZSTD_getFrameContentSize(frame.data(), frame.size());
  if (size > limit_bytes) {
    return DataLoss("the compressed data is damaged or holds over {} bytes", limit_bytes);
  }
  std::string bytes(size, '\0');
  const size_t result = ZSTD_decompress(bytes.data(), bytes.size(), frame.data(), frame.size());
  if (ZSTD_isError(result) != 0) {
    return DataLoss("the compressed data is damaged ({})", ZSTD_getErrorName(result));
  }
  return bytes;
}

std::string Sha256(std::string_view bytes) {
  std::string digest(SHA256_DIGEST_LENGTH, '\0');
  SHA256(reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size(),
         reinterpret_cast<uint8_t*>(digest.data()));
  return digest;
}

}  // namespace driftgate
