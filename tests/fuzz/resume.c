#include "sequence/mix/resume.h"
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    struct json_document document = {0};
    if (fuzz_parse_json(&document, bytes, size)) {
        struct request *request = fuzz_request();
        struct mix_plan plan;
        plan_init(&plan);
        if (fuzz_accepted(resume_read(&document, &plan, &request->error), request))
            assert(plan.source_count > 0 && plan.source_count <= MIX_MAX_SOURCES);
        plan_free(&plan);
    }
    json_free(&document);
    return 0;
}
