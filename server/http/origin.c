#include "server/http/origin.h"

#include <arpa/inet.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

typedef struct {
    char text[300];
} authority;

/* "host:port" of a URL; empty if it has none, as the origin "null" has not. */
static authority authority_of(const char *url)
{
    authority found = {""};
    const char *start = url ? strstr(url, "://") : NULL;
    if (start)
        snprintf(found.text, sizeof found.text, "%.*s", (int)strcspn(start + 3, "/"), start + 3);
    return found;
}

static authority without_port(const char *host)
{
    authority name;
    size_t length = *host == '[' ? strcspn(host, "]") + 1 : strcspn(host, ":");
    snprintf(name.text, sizeof name.text, "%.*s", (int)length, host);
    return name;
}

static bool is_our_host(const tw_origin_policy *policy, const char *host)
{
    authority name = without_port(host), public = authority_of(policy->public_url);
    struct in_addr address;
    if (strcasecmp(name.text, "localhost") == 0 || strcmp(name.text, "[::1]") == 0 ||
        (inet_pton(AF_INET, name.text, &address) == 1 && ntohl(address.s_addr) >> 24 == 127))
        return true;
    if (policy->public_url && strcasecmp(name.text, without_port(public.text).text) == 0)
        return true;
    /* Beyond loopback we cannot know our names, but every call needs a token, which a rebound name does not bring. */
    return !policy->is_loopback;
}

static bool is_our_origin(const tw_origin_policy *policy, const char *host, const char *origin, const char *fetch_site)
{
    /* The browser's own word, which holds also where a proxy has rewritten Host. No page can set this header. */
    if (fetch_site && strcmp(fetch_site, "same-origin") == 0)
        return true;
    authority claimed = authority_of(origin);
    return claimed.text[0] && ((host && strcasecmp(claimed.text, host) == 0) ||
                               strcasecmp(claimed.text, authority_of(policy->public_url).text) == 0);
}

tw_status tw_origin_check(const tw_origin_policy *policy, const char *host, const char *origin, const char *fetch_site,
                          tw_error *err)
{
    if (host && !is_our_host(policy, host))
        return tw_fail(err, TW_FORBIDDEN, "the Host \"%.100s\" is not this server's; behind a proxy, set --public-url",
                       host);
    if (origin && !is_our_origin(policy, host, origin, fetch_site))
        return tw_fail(err, TW_FORBIDDEN,
                       "the Origin \"%.100s\" is not this server's; behind a proxy, set --public-url", origin);
    return TW_OK;
}
