#include "layers/util/readable.hpp"

#include "layers/util/error.hpp"
#include "layers/util/task.hpp"

namespace cudalayer {

std::string Readable::read(std::uint64_t offset, std::size_t length) {
    std::string bytes(length, '\0');
    read_into(offset, bytes);
    return bytes;
}

void Readable::copy(std::uint64_t offset, std::uint64_t length, Sink& out) {
    std::string buffer;
    for (std::uint64_t done = 0; done < length; done += buffer.size()) {
        check_cancelled();
        buffer.resize(std::min<std::uint64_t>(chunk_size, length - done));
        read_into(offset + done, buffer);
        out.write(buffer);
    }
}

void MemoryBytes::read_into(std::uint64_t offset, std::span<char> out) {
    if (offset > size() || out.size() > size() - offset) throw Error("the data ends too early");
    bytes_.copy(out.data(), out.size(), offset);
}

}  // namespace cudalayer
