#include "builder/services/registry/referrers.hpp"

#include "layers/util/json.hpp"

namespace cudalayer {
namespace {

// Where a registry has no referrers API (GHCR, GitLab, distribution), an index under this tag stands in for it.
std::string fallback_tag(const Descriptor& subject) { return "sha256-" + subject.blob.digest.hex(); }

Json listed(const Document& index, const std::string& what) {
    return read_json(what, index.bytes, [&](const Json& json) {
        if (json.value("mediaType", index.media_type) != oci_format.index)
            throw Error("it holds something other than an index, so it was left alone");
        return json;
    });
}

bool lists(const Json& index, const Digest& digest) {
    const auto entries = optional_field<Json>(index, "manifests");
    return std::any_of(entries.begin(), entries.end(),
                       [&](const Json& entry) { return optional_field<Json>(entry, "digest") == digest.str(); });
}

}  // namespace

void attach_referrer(Repository& repository, const Descriptor& subject, const Document& artifact) {
    const Document empty{"application/vnd.oci.empty.v1+json", "{}"};
    const auto manifest = Manifest{.media_type = std::string(oci_format.manifest),
                                   .config = empty.descriptor(),
                                   .layers = {artifact.descriptor()},
                                   .subject = subject,
                                   .artifact_type = artifact.media_type}
                              .document();
    const auto reply =
        repository.fetch({.url = repository.url("referrers/" + subject.blob.digest.str()), .limit = max_manifest_size});
    const bool has_api = reply.ok() && reply.content_type() == oci_format.index;
    const auto tag = fallback_tag(subject);
    const auto current = has_api
                             ? Document{reply.content_type(), reply.body}
                             : repository.manifest(tag).value_or(Manifest{std::string(oci_format.index)}.document());
    auto index = listed(current, has_api ? "the list of referrers" : "the tag " + tag);
    if (lists(index, manifest.digest())) return;

    Uploader uploader(repository);
    for (const auto* blob : {&empty, &artifact}) {
        if (repository.has_blob(BlobId::of(blob->bytes))) continue;
        uploader.upload(BlobId::of(blob->bytes), [&](Sink& out) {
            out.write(blob->bytes);
            return BlobId::of(blob->bytes);
        });
    }
    repository.put_manifest(manifest.digest().str(), manifest);
    if (has_api) return;
    auto entry = manifest.descriptor();
    entry.artifact_type = artifact.media_type;
    index["manifests"].push_back(entry);
    repository.put_manifest(tag, {std::string(oci_format.index), index.dump()});
}

}  // namespace cudalayer
