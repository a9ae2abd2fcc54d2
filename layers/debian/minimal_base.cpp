#include "layers/debian/minimal_base.hpp"

#include "layers/python/requirement.hpp"
#include "layers/rootfs/base_scan.hpp"
#include "layers/util/error.hpp"

namespace cudalayer {
namespace {

// The applets of Debian's busybox that scripts expect. Asking busybox would mean running a foreign CPU's program.
constexpr std::string_view applets = R"(
    [ [[ ar arch ash awk base64 basename bc bunzip2 bzcat bzip2 cal cat chgrp chmod chown chroot clear cmp cp cpio cut
    date dc dd df diff dirname dmesg dos2unix du echo ed egrep env expand expr factor fallocate false fgrep find fold
    free getopt grep groups gunzip gzip head hexdump hostid hostname id ifconfig install ionice ip kill killall less
    link ln logger logname ls lzcat md5sum mkdir mkfifo mknod mktemp more mount mv nc netstat nl nologin nproc nsenter
    nslookup od paste patch pidof ping printf ps pwd readlink realpath renice reset rev rm rmdir run-parts sed seq
    setpriv setsid sh sha1sum sha256sum sha512sum shred shuf sleep sort ssl_client stat strings stty su sync sysctl tac
    tail tar taskset tee test time timeout top touch tr true truncate tty umount uname unexpand uniq unlink unshare
    unxz unzip uptime usleep vi watch wc wget which who whoami xargs xxd xz xzcat yes zcat)";

constexpr std::uint64_t nonroot = 65532;

// The main licence in each package's copyright file.
std::string licence_of(const std::string& package) {
    const std::map<std::string, std::string> licences = {
        {"base-files", "GPL-2.0-or-later"},
        {"busybox", "GPL-2.0-only"},
        {"ca-certificates", "MPL-2.0 AND GPL-2.0-or-later"},
        {"gcc-14-base", "GPL-3.0-or-later"},
        {"libc-bin", "LGPL-2.1-or-later AND GPL-2.0-or-later"},
        {"libc6", "LGPL-2.1-or-later"},
        {"libgcc-s1", "GPL-3.0-or-later WITH GCC-exception-3.1"},
        {"libstdc++6", "GPL-3.0-or-later WITH GCC-exception-3.1"},
        {"netbase", "GPL-2.0-only"},
        {"zlib1g", "Zlib"},
    };
    return licences.contains(package) ? licences.at(package) : "NOASSERTION";
}

bool is_kept(const ImagePath& path) {
    if (path.is_below("usr/share")) {
        return path.name() == "copyright" || path.parent() == "usr/share/doc" ||
               path.is_below("usr/share/common-licenses");
    }
    if (path.is_below("usr/bin") || path.is_below("usr/sbin")) {
        return contains(Strings{"busybox", "getconf", "getent", "ld.so", "ldconfig", "ldd", "locale"}, path.name());
    }
    return !contains(path.str(), "/gconv") && !path.str().starts_with("etc/update-motd.d");
}

Tree unpack(std::string tar) {
    MemoryBytes bytes(std::move(tar));
    Filesystem files;
    files.apply(bytes, [](const ArchiveReader::Entry& entry, ArchiveReader& reader) {
        const bool used = is_kept(entry.path) ||
                          matches_any(entry.path.str(), {"usr/share/ca-certificates/*", "usr/share/libc-bin/*"});
        auto content = used ? reader.read() : "";
        content.shrink_to_fit();
        return content;
    });
    Tree tree;
    for (const auto& [path, inode] : files.entries()) tree.emplace(path, static_cast<const Node&>(*inode));
    return tree;
}

}  // namespace

Digest MinimalPlan::key() const {
    std::string inputs = "minimal base\n";
    for (const auto& package : packages) inputs += package.sha256.hex() + "\n";
    for (const auto& [path, target] : links) inputs += fmt::format("{} -> {}\n", path.str(), target);
    return Digest::of(inputs);
}

void MinimalBase::add_package(const Pin& pin, Readable& deb) {
    ArchiveReader reader(deb);
    while (const auto part = reader.next()) {
        if (part->path.name().starts_with("data.tar")) unpacked_.merge(unpack(reader.read()));
        if (!part->path.name().starts_with("control.tar")) continue;
        const auto control = unpack(reader.read())["control"].data;
        const auto field = [&](std::string_view name) { return join(metadata_field(control, name)); };
        const auto name = field("Package");
        if (!is_word(name, "+-.")) throw Error("it has no control file");
        packages_.push_back({name, field("Version"), field("Architecture"), licence_of(name), pin.sha256.hex()});
        unpacked_["var/lib/dpkg/status.d/" + name] = Node::file(control);
    }
}

Tree MinimalBase::files() const {
    Tree tree;
    std::string certificates;
    for (const auto& [path, node] : unpacked_) {
        if (is_kept(path)) tree[path] = node;
        if (path.is_below("usr/share/ca-certificates/mozilla")) certificates.append(trim(node.data)).push_back('\n');
    }
    const auto packaged = [&](const std::string& path) {
        const auto found = unpacked_.find(path);
        if (found == unpacked_.end()) throw Error("the minimal base's packages lack /{}", path);
        return found->second.data;
    };
    tree["usr/bin/ldd"] = Node::file("#!/bin/sh\n" + split_once(packaged("usr/bin/ldd"), "\n").second, 0755);
    // Debian's own needs an option of run-parts that busybox lacks.
    tree["etc/profile"] = Node::file("for file in /etc/profile.d/*.sh; do\n    . \"$file\"\ndone\nunset file\n");
    tree["etc/nsswitch.conf"] = Node::file(packaged("usr/share/libc-bin/nsswitch.conf"));
    tree["etc/ssl/certs/ca-certificates.crt"] = Node::file(certificates);
    tree["usr/lib/ssl/cert.pem"] = Node::link("/etc/ssl/certs/ca-certificates.crt");
    tree["etc/passwd"] =
        Node::file("root:x:0:0:root:/root:/bin/sh\nnonroot:x:65532:65532:nonroot:/home/nonroot:/bin/sh\n");
    tree["etc/group"] = Node::file("root:x:0:\nnonroot:x:65532:\n");
    tree["home/nonroot"] = {Node::Kind::Folder, 0700, "", nonroot, nonroot};
    tree["tmp"] = Node::folder(01777);
    for (const auto* folder : {"usr/local/bin", "usr/local/lib", "var/cache/ldconfig"}) tree[folder] = Node::folder();
    for (const auto& applet : split(applets, " \n")) tree.emplace("usr/bin/" + applet, Node::link("busybox"));
    for (const auto& [path, target] : plan_.links) tree[path] = Node::link(target);
    add_parents(tree);
    return tree;
}

BaseFacts MinimalBase::facts(const Platform& platform) const {
    auto facts = scan_base(Filesystem(files()), {.platform = platform});
    facts.packages = packages_;
    return facts;
}

}  // namespace cudalayer
