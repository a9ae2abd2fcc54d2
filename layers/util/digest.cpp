#include "layers/util/digest.hpp"

#include <openssl/evp.h>

#include <array>

#include "layers/util/error.hpp"
#include "layers/util/text.hpp"

namespace cudalayer {

Digest Digest::parse(std::string_view text) {
    Digest digest;
    digest.hex_ = lower(trim(text));
    if (digest.hex_.starts_with("sha256:")) digest.hex_.erase(0, 7);
    if (digest.hex_.size() != 64 || digest.hex_.find_first_not_of("0123456789abcdef") != std::string::npos) {
        throw Error("'{}' is not a SHA-256 digest", text.substr(0, 140));
    }
    return digest;
}

Digest Digest::of(std::string_view bytes) {
    HashSink hash;
    hash.write(bytes);
    return hash.finish().digest;
}

HashSink::HashSink(Sink* next) : context_(allocated(EVP_MD_CTX_new())), next_(next) {
    if (EVP_DigestInit_ex(context_, EVP_sha256(), nullptr) != 1) {
        EVP_MD_CTX_free(context_);
        throw Exhausted("OpenSSL cannot set up SHA-256");
    }
}

HashSink::~HashSink() { EVP_MD_CTX_free(context_); }

void HashSink::write(std::string_view bytes) {
    EVP_DigestUpdate(context_, bytes.data(), bytes.size());
    size_ += bytes.size();
    if (next_ != nullptr) next_->write(bytes);
}

BlobId HashSink::finish() {
    std::array<unsigned char, 32> raw{};
    EVP_DigestFinal_ex(context_, raw.data(), nullptr);
    std::string hex;
    for (const auto byte : raw) hex += fmt::format("{:02x}", byte);
    return {Digest::parse(hex), size_};
}

}  // namespace cudalayer
