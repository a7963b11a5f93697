/* Asks a name server of its own, which never answers. Prints "port N" and "ready" first. */
#include <arpa/inet.h>
#include <resolv.h>
#include <stdio.h>

int main(void)
{
	struct sockaddr_in address = { AF_INET, 0, { htonl(INADDR_LOOPBACK) }, { 0 } };
	socklen_t size = sizeof(address);
	int server = socket(AF_INET, SOCK_DGRAM, 0);
	static struct __res_state resolver;
	unsigned char answer[NS_PACKETSZ];

	if (bind(server, (void *)&address, size) || getsockname(server, (void *)&address, &size) ||
	    res_ninit(&resolver))
		return 1;
	resolver.nscount = 1;
	resolver.nsaddr_list[0] = address;
	resolver.retrans = 3600;
	resolver.options &= ~RES_USEVC;
	printf("port %d\nready\n", ntohs(address.sin_port));
	fflush(stdout);
	return res_nquery(&resolver, "name.invalid", ns_c_in, ns_t_a, answer, sizeof(answer)) < 0;
}
