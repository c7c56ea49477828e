"""A lake and its dashboard, copied to another place."""

import mimetypes
from pathlib import Path

from lake_platform_tests.harness.own import Own, rows
from lake_platform_tests.harness.records import districts


def test_a_copy_of_the_bucket_restores_tables_history_and_a_new_database(tmp_path, s3, postgres):
    live, copy, client = s3.new_prefix(), s3.new_prefix(), s3.client()
    database = postgres.url(postgres.new_database())
    own = Own(tmp_path / "before", **s3.env, LAKE_URL=live, LAKE_WAREHOUSE_URL=database)
    restored = Own(tmp_path / "after", **s3.env, LAKE_URL=copy, LAKE_WAREHOUSE_URL=database)
    for home in (own, restored):
        home.declare("accumulates=True", 'serve=Warehouse("sold")')
    for n in (1, 2):
        own.put(f"orders/{n}.csv", rows(n))
        own("run", "orders")
    before, after = (location.split("/", 3)[3] for location in (live, copy))
    for item in client.list_objects_v2(Bucket=s3.bucket, Prefix=before)["Contents"]:
        client.copy(
            {"Bucket": s3.bucket, "Key": item["Key"]}, s3.bucket, item["Key"].replace(before, after)
        )
        client.delete_object(Bucket=s3.bucket, Key=item["Key"])
    assert "--adopt" in restored.fails("run", "orders")
    restored("run", "orders", "--adopt")
    assert restored.rows("select id from sold order by 1", "--on", "warehouse") == [(1,), (2,)]
    restored("rollback", "orders")
    assert restored.rows("select id from sold", "--on", "warehouse") == [(1,)]


def test_the_dashboard_opens_from_a_folder_of_a_bucket(lake, s3, browser):
    lake.env["LAKE_DOMAINS"] = "ibge"
    lake.put("ibge/a.json", districts(30))
    lake("run", "ibge")
    site, client = Path(lake("dashboard", "--build-only").stdout.strip()), s3.client()
    client.create_bucket(Bucket="site")
    client.put_bucket_policy(
        Bucket="site",
        Policy='{"Version": "2012-10-17", "Statement": [{"Effect": "Allow", "Principal": "*", '
        '"Action": "s3:GetObject", "Resource": "arn:aws:s3:::site/*"}]}',
    )
    for file in (file for file in site.rglob("*") if file.is_file()):
        kind = mimetypes.guess_type(file)[0] or "binary/octet-stream"
        client.upload_file(
            str(file), "site", f"team/lake/{file.relative_to(site)}", {"ContentType": kind}
        )
    page, problems = browser.new_page(), []
    page.on("response", lambda answer: answer.status < 400 or problems.append(answer.url))
    page.on("pageerror", problems.append)
    page.goto(f"{s3.env['AWS_ENDPOINT_URL']}/site/team/lake/index.html")
    links = page.locator("nav a").evaluate_all("links => links.map(link => link.href)")
    for link in links:
        page.goto(link)
        if "/ibge/" in link:
            page.wait_for_selector(".plot svg")
    assert (problems, sum("/ibge/" in link for link in links)) == ([], 1)
