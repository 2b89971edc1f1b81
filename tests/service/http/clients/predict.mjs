// Arguments: the address, the body. It asks twice, to use the connection again.
for (const _ of [1, 2]) {
  const headers = { "content-type": "application/json" };
  const response = await fetch(process.argv[2], { method: "POST", headers, body: process.argv[3] });
  console.log(await response.text());
}
