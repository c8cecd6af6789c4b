// Follows one arbitrary bit of the table, at any port count. Every other bit of the RAM reads as
// anything, so what holds for this one holds for all.
module mft_formal (
    input logic         clk_i,
    input logic         write_i,
    input logic         read_i,
    input logic [ 15:0] index_i,
    input logic [ 15:0] wdata_i,
    input logic         lookup_i,
    input logic [ 15:0] mlid_i,
    input logic [  7:0] in_port_i,
    input logic [255:0] mem_rdata_i
);
  (* anyconst *) logic [7:0] port_count;
  (* anyconst *) logic [11:0] entry;
  (* anyconst *) logic [7:0] port;

  logic rst_n = 1'b0;
  logic read_valid, lookup_valid, mem_read;
  logic [15:0] rdata, mem_write, mem_wdata;
  logic [11:0] mem_addr;
  logic [255:0] ports;

  mft i_mft (
      .clk_i,
      .rst_ni(rst_n),
      .port_count_i(port_count),
      .write_i,
      .read_i,
      .index_i,
      .wdata_i,
      .read_valid_o(read_valid),
      .rdata_o(rdata),
      .lookup_i,
      .mlid_i,
      .in_port_i,
      .lookup_valid_o(lookup_valid),
      .ports_o(ports),
      .mem_addr_o(mem_addr),
      .mem_read_o(mem_read),
      .mem_rdata_i,
      .mem_write_o(mem_write),
      .mem_wdata_o(mem_wdata)
  );

  logic stored_q = 1'b0;  // what the RAM holds
  logic wanted_q = 1'b0;  // what it should
  logic read_q = 1'b0, lookup_q = 1'b0;
  logic fetched_q, addressed_q, named_q, outside_q, came_in_q;
  logic addressed;

  assign addressed = index_i == {entry, port[7:4]};

  always_ff @(posedge clk_i) begin
    rst_n <= 1'b1;
    if (mem_addr == entry && mem_write[port[7:4]]) stored_q <= mem_wdata[port[3:0]];
    if (write_i && addressed && port <= port_count) wanted_q <= wdata_i[port[3:0]];
    fetched_q <= mem_read && mem_addr == entry;
    read_q <= read_i;
    lookup_q <= lookup_i;
    addressed_q <= addressed;
    named_q <= mlid_i == {4'hC, entry};
    outside_q <= mlid_i[15:12] != 4'hC;
    came_in_q <= in_port_i == port;
  end

  always_comb begin
    assume (2'(write_i) + 2'(read_i) + 2'(lookup_i) <= 2'(rst_n));
    if (fetched_q) assume (mem_rdata_i[port] == stored_q);

    // No other index reaches this bit, and its own always does.
    assert (stored_q == wanted_q);
    if (port > port_count) assert (!stored_q);

    if (rst_n) begin
      assert (read_valid == read_q && lookup_valid == lookup_q);
      if (read_q && addressed_q) assert (rdata[port[3:0]] == wanted_q);
      if (lookup_q && outside_q) assert (ports == '0);
      if (lookup_q && named_q)
        assert (ports[port] == (wanted_q && !came_in_q && port <= port_count));
    end
  end
endmodule
