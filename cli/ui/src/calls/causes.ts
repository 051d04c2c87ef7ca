const CAUSES = new Map(
  Object.entries({
    invalid_arguments: "The arguments do not fit the tool's schema.",
    upstream_status: "The service answered with an error status.",
    upstream_error: "The service reported an error inside a 2xx answer, such as a SOAP fault.",
    bad_answer: "The service's answer could not be read or shaped.",
    bad_request: "The request to the service could not be built.",
    connect: "No connection to the service could be made.",
    broken: "The connection to the service broke midway.",
    timeout: "The service did not answer in time.",
    too_large: "The answer was over the size limit.",
    redirect: "The service sent a redirect that was not followed.",
    credential: "The credential for the service could not be had.",
    login: "The login to the service failed.",
    circuit_open: "Calls are held back because the service keeps failing.",
    overloaded: "Too many calls were in progress.",
    not_set_up: "The connection is not set up yet.",
    member_down: "The gateway's member that has this tool is down.",
    withheld: "An access rule hid the answer.",
    query: "A query's program failed, or one of its calls did.",
    unauthenticated: "The caller gave no valid credential.",
    forbidden: "The caller is not allowed to make this call.",
    rate_limited: "The caller is over its rate limit.",
    unknown_tool: "There is no such tool for this caller.",
  }),
);

export const explain = (cause: string | null) => CAUSES.get(cause ?? "");
