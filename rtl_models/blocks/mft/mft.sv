// The multicast forwarding table. An entry is one row of the RAM, so a lookup is one access
// whatever the port count. Bits of absent ports are dropped on the way in, and stay zero.
module mft #(
    parameter int PositionWidth = 4,
    localparam int IndexWidth = $clog2(verbena_regs_pkg::ForwardingMulticastTableCount),
    localparam int LaneWidth = verbena_regs_pkg::ForwardingMulticastTablePortsWidth,
    localparam int EntryWidth = IndexWidth - PositionWidth,
    localparam int PortWidth = PositionWidth + $clog2(LaneWidth),
    localparam int Positions = 2 ** PositionWidth,
    localparam int RowWidth = Positions * LaneWidth
) (
    input  logic                  clk_i,
    input  logic                  rst_ni,
    input  logic [ PortWidth-1:0] port_count_i,
    // The multicast_table register
    input  logic                  write_i,
    input  logic                  read_i,
    input  logic [IndexWidth-1:0] index_i,
    input  logic [ LaneWidth-1:0] wdata_i,
    output logic                  read_valid_o,
    output logic [ LaneWidth-1:0] rdata_o,
    // Forwarding
    input  logic                  lookup_i,
    input  logic [          15:0] mlid_i,
    input  logic [ PortWidth-1:0] in_port_i,
    output logic                  lookup_valid_o,
    output logic [  RowWidth-1:0] ports_o,
    // The RAM
    output logic [EntryWidth-1:0] mem_addr_o,
    output logic                  mem_read_o,
    input  logic [  RowWidth-1:0] mem_rdata_i,
    output logic [ Positions-1:0] mem_write_o,
    output logic [ LaneWidth-1:0] mem_wdata_o
);
  localparam logic [15:0] FirstMulticastLid = 16'hC000;

  logic [PositionWidth-1:0] last_position, position_d, position_q;
  logic [$clog2(LaneWidth)-1:0] last_bit;
  logic [EntryWidth-1:0] entry;
  logic [15:0] lid_offset;
  logic [PortWidth-1:0] in_port_q;
  logic present, hit_d, hit_q;

  // Port 0 has a bit too, so the port count is also the number of the last bit.
  assign {last_position, last_bit} = port_count_i;
  assign {entry, position_d} = index_i;
  assign present = position_d <= last_position;

  assign lid_offset = mlid_i - FirstMulticastLid;
  assign hit_d = lookup_i && mlid_i >= FirstMulticastLid && lid_offset >> EntryWidth == '0;

  assign mem_addr_o = lookup_i ? lid_offset[EntryWidth-1:0] : entry;
  assign mem_read_o = read_i || hit_d;

  always_comb begin
    mem_write_o = '0;
    if (write_i && present) mem_write_o[position_d] = 1'b1;
    mem_wdata_o = wdata_i;
    if (position_d == last_position) mem_wdata_o = wdata_i & ({LaneWidth{1'b1}} >> ~last_bit);
  end

  assign rdata_o = mem_rdata_i[position_q*LaneWidth+:LaneWidth];
  assign ports_o = hit_q ? mem_rdata_i & ~(RowWidth'(1) << in_port_q) : '0;

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      read_valid_o <= 1'b0;
      lookup_valid_o <= 1'b0;
      hit_q <= 1'b0;
    end else begin
      read_valid_o <= read_i;
      lookup_valid_o <= lookup_i;
      hit_q <= hit_d;
    end
  end

  always_ff @(posedge clk_i) begin
    position_q <= position_d;
    in_port_q  <= in_port_i;
  end

`ifdef FORMAL
  always_comb begin
    assert ((mem_write_o & (mem_write_o - 1'b1)) == '0);
    assert (!(mem_read_o && mem_write_o != '0));
    assert (lookup_valid_o || ports_o == '0);
  end
`endif
endmodule
