// Requests are only formed here, and never sent.
#include "host/io/remote/multipart.h"
#include "host/io/remote/s3_signing.h"
#include "host/io/remote/s3_xml.h"
#include "tests/unit/unit.h"

static void assert_address(AwsSettings settings, const char *url, const char *expected) {
    Error error;
    Arena arena = {0};
    HttpMessage sent;
    ASSERT_OK(s3_sign(&settings, &(HttpMessage){.url = url}, 0, &arena, &sent, &error));
    ck_assert_str_eq(sent.url, expected);
    ck_assert_uint_eq(sent.headers.count, 0);
    arena_free(&arena);
}

START_TEST(parts_that_s3_takes_hold_five_tebibytes) {
    uint64_t total = 0;
    for (size_t i = 0; i < MOST_PARTS; i++) {
        ck_assert(multipart_part_size(i) >= 5 * MIB && multipart_part_size(i) <= 5120 * MIB);
        total += multipart_part_size(i);
    }
    ck_assert_uint_ge(total, 5 * MIB * MIB);
}

START_TEST(without_an_endpoint_a_bucket_is_at_amazon) {
    AwsSettings settings = {.region = "eu-west-1"};
    assert_address(settings, "s3://lake/d=1/a b+%",
                   "https://lake.s3.eu-west-1.amazonaws.com/d%3D1/a%20b%2B%25");
    assert_address(settings, "s3://lake", "https://lake.s3.eu-west-1.amazonaws.com/");
    assert_address(settings, "s3://a.b/c//../d", "https://s3.eu-west-1.amazonaws.com/a.b/c//../d");
    settings.region = "cn-north-1";
    assert_address(settings, "s3://lake/a", "https://lake.s3.cn-north-1.amazonaws.com.cn/a");
    settings.endpoint = "http://store:9000/s3/";
    assert_address(settings, "s3://lake/a?b", "http://store:9000/s3/lake/a%3Fb");
}
END_TEST

// The example of Amazon's documentation, with its made-up keys. There the bucket is in the host's
// name, so here the object's name stands in for it.
START_TEST(a_signature_is_the_documented_one) {
    AwsSettings settings = {"AKIAIOSFODNN7EXAMPLE", "wJalrXUtnFEMI/K7MDENG/bPxRfiCYEXAMPLEKEY",
                            .region = "us-east-1",
                            .endpoint = "https://examplebucket.s3.amazonaws.com"};
    HttpMessage sent,
        asked = {.url = "s3://test.txt", .headers = {&(HttpField){"range", "bytes=0-9"}, 1}};
    Error error;
    Arena arena = {0};
    ASSERT_OK(s3_sign(&settings, &asked, 1369353600, &arena, &sent, &error));
    ck_assert_str_eq(sent.headers.items[sent.headers.count - 1].value,
                     "AWS4-HMAC-SHA256 Credential=AKIAIOSFODNN7EXAMPLE/20130524/us-east-1/s3/"
                     "aws4_request, SignedHeaders=host;range;x-amz-content-sha256;x-amz-date, "
                     "Signature=f0e8bdb87c964420e857bd35b5d6ed310bd44f0170aba48dd91039c6036bdb41");
    arena_free(&arena);
}
END_TEST

static bool parse(const char *inner, Arena *arena, ListingPage *page, Error *error) {
    const char *xml = arena_format(arena, error, "<ListBucketResult>%s</ListBucketResult>", inner);
    return xml && s3_parse_listing(text_of(xml), "t/", arena, page, error);
}

START_TEST(a_listing_is_read_whole_or_not_at_all) {
    Error error;
    Arena arena = {0};
    ListingPage page;
    ASSERT_OK(parse("<Contents><Key>t/a+%41&amp;&#xe9;&#10;</Key><Size>7</Size></Contents>", &arena,
                    &page, &error));
    ck_assert_str_eq(page.keys->key, "t/a+%41&é\n");
    ASSERT_OK(parse("<CommonPrefixes><Prefix>t/a+%2B/</Prefix></CommonPrefixes>"
                    "<EncodingType>url</EncodingType>",
                    &arena, &page, &error));
    ck_assert_str_eq(page.keys->key, "t/a +/");
    ASSERT_FAILS(parse("<Contents><Key>u/a</Key><Size>7</Size></Contents>", &arena, &page, &error),
                 "not in the folder");
    ASSERT_FAILS(parse("<Contents><Key>t/a</Key></Contents>", &arena, &page, &error),
                 "not the XML");
    ASSERT_FAILS(parse("<Contents><Key>t/a</Key>", &arena, &page, &error), "not the XML");
    ASSERT_FAILS(parse("<IsTruncated>true</IsTruncated>", &arena, &page, &error),
                 "cut its listing");
    ASSERT_FAILS(s3_parse_listing(text_of("<html></html>"), "", &arena, &page, &error),
                 "not the XML");
    arena_free(&arena);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, parts_that_s3_takes_hold_five_tebibytes);
    tcase_add_test(tests, without_an_endpoint_a_bucket_is_at_amazon);
    tcase_add_test(tests, a_signature_is_the_documented_one);
    tcase_add_test(tests, a_listing_is_read_whole_or_not_at_all);
}
