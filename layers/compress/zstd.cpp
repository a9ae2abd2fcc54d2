#define ZSTD_STATIC_LINKING_ONLY  // for ZSTD_customMem; the shared library has that API too
#include <zstd.h>
#include <zstd_errors.h>

#include <mutex>
#include <new>
#include <utility>

#include "layers/compress/encoder.hpp"
#include "layers/util/error.hpp"
#include "layers/util/task.hpp"
#include "layers/util/text.hpp"

namespace cudalayer {
namespace {

constexpr std::size_t batch_size = 4 * chunk_size;

std::size_t checked(std::size_t result) {
    // libzstd says the same when it cannot start its threads.
    if (ZSTD_getErrorCode(result) == ZSTD_error_memory_allocation) throw Exhausted("zstd is out of memory or threads");
    if (ZSTD_isError(result) != 0) throw Error("zstd failed: {}", ZSTD_getErrorName(result));
    return result;
}

// libzstd crashes when there is no memory for the small tables of its workers, which it makes just after their stacks.
// So those, its first requests, are served from memory that was set aside. A later lack of memory it reports well.
class ZstdMemory {
public:
    explicit ZstdMemory(unsigned workers) : reserve_((workers + 8) * reserve_per_worker) {}

    ZSTD_customMem allocator() {
        return {[](void* self, std::size_t size) { return static_cast<ZstdMemory*>(self)->allocate(size); },
                [](void* self, void* block) { static_cast<ZstdMemory*>(self)->release(block); }, this};
    }

private:
    static constexpr std::size_t reserve_per_worker = 8192;  // the tables take under a quarter of it

    void* allocate(std::size_t size) {
        const std::lock_guard lock(mutex_);
        if (std::align(alignof(std::max_align_t), size, next_, left_) == nullptr)
            return operator new(size, std::nothrow);
        left_ -= size;
        return std::exchange(next_, static_cast<char*>(next_) + size);
    }

    void release(void* block) {
        const std::less<const void*> is_before;
        if (is_before(block, reserve_.data()) || !is_before(block, reserve_.data() + reserve_.size()))
            operator delete(block);
    }

    std::mutex mutex_;
    std::vector<char> reserve_;
    void* next_ = reserve_.data();
    std::size_t left_ = reserve_.size();
};

// At high levels one call of libzstd blocks for many seconds, and so does freeing a context that is at work. Both are
// left to other threads, which share this state, so that Ctrl-C need not wait for them.
struct ZstdStream {
    ZstdStream(int level, unsigned workers) : memory(workers) {
        checked(ZSTD_CCtx_setParameter(context.get(), ZSTD_c_compressionLevel, level));
        checked(ZSTD_CCtx_setParameter(context.get(), ZSTD_c_nbWorkers, static_cast<int>(workers)));
    }

    ZstdMemory memory;
    Handle<ZSTD_CCtx, ZSTD_freeCCtx> context{allocated(ZSTD_createCCtx_advanced(memory.allocator()))};
    std::string input;
    std::size_t consumed = 0;
    std::string output = std::string(batch_size, '\0');
    std::size_t produced = 0;
    bool is_flushed = false;

    // Goes on until the directive is carried out or the output is full.
    void compress(ZSTD_EndDirective directive) {
        ZSTD_inBuffer in{input.data(), input.size(), consumed};
        ZSTD_outBuffer out{output.data(), output.size(), 0};
        do {
            is_flushed = checked(ZSTD_compressStream2(context.get(), &out, &in, directive)) == 0;
        } while (in.pos < in.size && out.pos < out.size);
        consumed = in.pos;
        produced = out.pos;
    }
};

class ZstdEncoder final : public Encoder {
public:
    // One worker gives the same bytes as many; none gives others.
    ZstdEncoder(Sink& blob, Sink& tar, int level, unsigned threads)
        : blob_(blob), tar_(tar), stream_(std::make_shared<ZstdStream>(level, std::max(1U, threads))) {}

    ~ZstdEncoder() override {
        try {
            if (stream_) std::thread([unfinished = std::move(stream_)] {}).detach();
        } catch (const std::exception&) {
            return;  // with no thread to spare, it was freed on this one
        }
    }

    void write(std::string_view bytes) override {
        tar_.write(bytes);
        stream_->input += bytes;
        if (stream_->input.size() >= batch_size) compress_batch();
    }

    std::optional<Seam> write_member(const Zip& zip, const ZipMember& member, std::optional<Seam> /*known*/) override {
        zip.extract(member, *this);
        return std::nullopt;
    }

    void finish(std::string_view last_bytes) override {
        write(last_bytes);
        compress_batch();
        do {
            step(ZSTD_e_end);
        } while (!stream_->is_flushed);
        stream_.reset();
    }

private:
    void compress_batch() {
        while (stream_->consumed < stream_->input.size()) step(ZSTD_e_continue);
        stream_->input.clear();
        stream_->consumed = 0;
    }

    void step(ZSTD_EndDirective directive) {
        check_cancelled();
        run_abandonable([stream = stream_, directive] { stream->compress(directive); });
        if (stream_->produced > 0) blob_.write({stream_->output.data(), stream_->produced});
    }

    Sink& blob_;
    Sink& tar_;
    std::shared_ptr<ZstdStream> stream_;
};

}  // namespace

Compression Compression::parse(std::string_view text) {
    const auto typed = lower(trim(text));
    if (typed == "gzip") return {};
    if (typed == "zstd") return {default_zstd_level};
    const auto level = typed.starts_with("zstd:") ? parse_number(typed.substr(5)).value_or(0) : 0;
    if (level >= 1 && level <= 19) return {static_cast<int>(level)};
    throw Error("unknown compression '{}'", text)
        .hint("choose gzip, zstd, or zstd:LEVEL with a level from 1 to 19")
        .usage();
}

std::string Compression::str() const {
    if (is_zstd()) return fmt::format("zstd:{}", zstd_level);
    return deflates ? "gzip, deflated" : "gzip";
}

std::unique_ptr<Encoder> zstd_encoder(Sink& blob, Sink& tar, int level, unsigned threads) {
    return std::make_unique<ZstdEncoder>(blob, tar, level, threads);
}

std::string zstd_version() { return ZSTD_versionString(); }

}  // namespace cudalayer
