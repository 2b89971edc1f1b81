// Arguments: the address, the body. JsonContent sends it in chunks, with no stated length.
using System.Net.Http.Json;
using System.Text.Json.Nodes;

using var client = new HttpClient();
for (var round = 0; round < 2; round++)
{
    var response = await client.PostAsJsonAsync(args[0], JsonNode.Parse(args[1]));
    Console.WriteLine(await response.Content.ReadAsStringAsync());
}
