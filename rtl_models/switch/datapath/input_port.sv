// A port's receiving side. It admits each packet against its VL's credits, stores its flits, offers
// its header to the router, and frees its cells when the last output has finished with it.
module input_port #(
    parameter  int Ports      = 9,  // port 0 included
    parameter  int Vls        = 8,
    parameter  int Cells      = 8192,
    parameter  int Vl15Blocks = 320,
    localparam int CellBits   = $clog2(Cells),
    localparam int VlBits     = $clog2(Vls)
) (
    input  logic                             clk_i,
    input  logic                             rst_ni,
    input  logic [                     20:0] per_vl_i,
    input  logic [                     20:0] shared_i,
    input  logic                             link_up_i,
    input  logic                             takes_data_i,      // the port is Armed or Active
    // From the MAC
    input  logic                             rx_valid_i,
    input  logic                             rx_flow_i,
    input  logic                             rx_first_i,
    input  logic                             rx_last_i,
    input  logic [ switch_pkg::FlitBits-1:0] rx_data_i,
    input  logic [  switch_pkg::TagBits-1:0] rx_tag_i,
    input  logic [                      7:0] rx_route_i,
    // A packet's first flit is being stored, or is refused.
    output logic                             stored_o,
    output logic [                      3:0] refused_o,
    output logic [  switch_pkg::TagBits-1:0] tag_o,
    output logic [switch_pkg::WordsBits-1:0] words_o,
    output logic [                     15:0] dlid_o,
    output logic [                     15:0] pkey_o,
    input  logic                             pkey_refused_i,
    // Flow control, with this port's sending side
    output logic                             limit_o,
    output logic [               VlBits-1:0] limit_vl_o,
    output logic [switch_pkg::CountBits-1:0] limit_fccl_o,
    output logic [                  Vls-1:0] update_due_o,
    input  logic [               VlBits-1:0] update_vl_i,
    output logic [switch_pkg::CountBits-1:0] update_fccl_o,
    // The oldest header that has yet to be routed; switch_router has its fields.
    output logic                             header_valid_o,
    output logic [            CellBits+88:0] header_o,
    input  logic                             header_taken_i,
    input  logic                             routed_i,
    input  logic [             CellBits-1:0] routed_cell_i,
    input  logic [                Ports-1:0] routed_ports_i,
    // The packet whose tail has yet to come. A packet is known by its first cell.
    output logic                             filling_o,
    output logic [             CellBits-1:0] filling_cell_o,
    output logic [                      7:0] filled_flits_o,
    // The crossbar. The flit and the tag follow a read by one cycle.
    input  logic                             read_i,
    input  logic [             CellBits-1:0] read_packet_i,
    input  logic [             CellBits-1:0] read_cell_i,
    input  logic [                Ports-1:0] finished_ports_i,  // whose last flit this is
    output logic [             CellBits-1:0] next_cell_o,
    output logic [ switch_pkg::FlitBits-1:0] flit_o,
    output logic [  switch_pkg::TagBits-1:0] flit_tag_o,
    output logic                             idle_o
);
  localparam int CountBits = switch_pkg::CountBits;

  // The pins are registered.

  logic valid_q, flow_q, first_q, last_q;
  logic [switch_pkg::FlitBits-1:0] data_q;
  logic [7:0] route_q;

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) valid_q <= 1'b0;
    else valid_q <= rx_valid_i;
  end

  always_ff @(posedge clk_i) begin
    if (rx_valid_i) begin
      {flow_q, first_q, last_q} <= {rx_flow_i, rx_first_i, rx_last_i};
      data_q <= rx_data_i;
      tag_o <= rx_tag_i;
      route_q <= rx_route_i;
    end
  end

  // The LRH and the BTH, which both lie in the first flit, and a flow-control packet.

  logic [3:0] vl, sl, flow_vl;
  logic [CountBits-1:0] blocks, fctbs;
  logic starts, is_management, has_grh, hears_flow;

  assign starts = valid_q && !flow_q && first_q;
  assign vl = data_q[7:4];
  assign sl = data_q[15:12];
  assign has_grh = data_q[9:8] == 2'd3;
  assign dlid_o = {data_q[16+:8], data_q[24+:8]};
  assign words_o = {data_q[32+:3], data_q[40+:8]};
  assign pkey_o = has_grh ? {data_q[400+:8], data_q[408+:8]} : {data_q[80+:8], data_q[88+:8]};
  assign blocks = switch_pkg::blocks_of(words_o);
  assign is_management = vl == switch_pkg::ManagementVl;

  assign fctbs = {data_q[0+:4], data_q[8+:8]};
  assign flow_vl = data_q[20+:4];
  assign hears_flow = valid_q && flow_q && link_up_i && 32'(flow_vl) < Vls;
  assign limit_o = hears_flow;
  assign limit_vl_o = VlBits'(flow_vl);
  assign limit_fccl_o = {data_q[16+:4], data_q[24+:8]};

  // Admission. VL15 has no credits, and a pool of its own.

  logic [CountBits-1:0] vl15_blocks_q, freed_blocks;
  logic [3:0] freed_vl;
  logic has_credits, frees;
  logic [21:0] unused_capacity;

  credit_receiver #(
      .NumVls(Vls)
  ) u_credits (
      .clk_i,
      .rst_ni,
      .per_vl_i,
      .shared_i,
      .restart_i       (!link_up_i),
      .receive_i       (starts && takes_data_i && 32'(vl) < Vls),
      .total_i         (hears_flow),
      .arrival_vl_i    (VlBits'(flow_q ? flow_vl : vl)),
      .arrival_blocks_i(flow_q ? fctbs : blocks),
      .accepted_o      (has_credits),
      .release_i       (frees && freed_vl != switch_pkg::ManagementVl),
      .release_vl_i    (VlBits'(freed_vl)),
      .release_blocks_i(freed_blocks),
      .update_due_o,
      .query_vl_i      (update_vl_i),
      .fccl_o          (update_fccl_o),
      .capacity_o      (unused_capacity)
  );

  assign stored_o = has_credits || starts && is_management && vl15_blocks_q + blocks <= CountBits'(Vl15Blocks);
  assign refused_o = !starts || stored_o ? switch_pkg::Kept :
      is_management ? switch_pkg::Vl15Full :
      takes_data_i ? switch_pkg::Overrun : switch_pkg::NotArmed;

  // The packets. Each table here is indexed by a packet's first cell.

  logic [switch_pkg::TagBits-1:0] tags_q[Cells];
  logic [CountBits+3:0] charges_q[Cells];  // its VL and blocks
  logic [CellBits-1:0] last_cells_q[Cells];
  logic [Ports-1:0] owed_ports_q[Cells];  // the outputs that have yet to finish with it
  logic [CellBits-1:0] write_cell, freed_last_cell;
  logic [CellBits:0] packets_q;
  logic [Ports-1:0] still_owed;
  logic writes;

  assign writes = stored_o || valid_q && !flow_q && filling_o;
  assign still_owed = owed_ports_q[read_packet_i] & ~finished_ports_i;
  assign frees = finished_ports_i != '0 && still_owed == '0;
  assign {freed_vl, freed_blocks} = charges_q[read_packet_i];
  assign freed_last_cell = last_cells_q[read_packet_i];

  cell_buffer #(
      .Cells(Cells),
      .Width(switch_pkg::FlitBits)
  ) u_buffer (
      .clk_i,
      .rst_ni,
      .write_i     (writes),
      .wdata_i     (data_q),
      .write_cell_o(write_cell),
      .read_i,
      .read_cell_i,
      .next_cell_o,
      .rdata_o     (flit_o),
      .free_i      (frees),
      .free_first_i(read_packet_i),
      .free_last_i (freed_last_cell)
  );

  always_ff @(posedge clk_i) begin
    if (stored_o) begin
      tags_q[write_cell] <= tag_o;
      charges_q[write_cell] <= {vl, blocks};
      filling_cell_o <= write_cell;
    end
    if (writes) begin
      last_cells_q[stored_o?write_cell : filling_cell_o] <= write_cell;
      filled_flits_o <= stored_o ? 8'd1 : filled_flits_o + 1'b1;
    end
    if (routed_i) owed_ports_q[routed_cell_i] <= routed_ports_i;
    if (finished_ports_i != '0) owed_ports_q[read_packet_i] <= still_owed;
    if (read_i) flit_tag_o <= tags_q[read_packet_i];
  end

  // Headers wait here for the router, which all inputs share.

  logic [CellBits+88:0] headers_q[Cells];
  logic [CellBits-1:0] header_in_q, header_out_q;

  assign header_valid_o = header_in_q != header_out_q;
  assign header_o = headers_q[header_out_q];

  always_ff @(posedge clk_i) begin
    if (stored_o) begin
      headers_q[header_in_q] <= {
        write_cell, tag_o, route_q, dlid_o, pkey_o, words_o, sl, is_management,
        pkey_refused_i && !is_management
      };
    end
  end

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      filling_o <= 1'b0;
      header_in_q <= '0;
      header_out_q <= '0;
      packets_q <= '0;
      vl15_blocks_q <= '0;
    end else begin
      if (writes) filling_o <= !last_q;
      if (stored_o) header_in_q <= header_in_q + 1'b1;
      if (header_taken_i) header_out_q <= header_out_q + 1'b1;
      packets_q <= packets_q + (CellBits + 1)'(stored_o) - (CellBits + 1)'(frees);
      vl15_blocks_q <= vl15_blocks_q + (stored_o && is_management ? blocks : '0) -
          (frees && freed_vl == switch_pkg::ManagementVl ? freed_blocks : '0);
    end
  end

  assign idle_o = !valid_q && packets_q == '0;

  always_ff @(posedge clk_i) begin
    packets_do_not_overlap : assert (!(filling_o && valid_q && (first_q || flow_q)));
    only_whole_packets_are_freed : assert (!(frees && filling_o && filling_cell_o == read_packet_i));
    each_output_finishes_once : assert ((finished_ports_i & ~owed_ports_q[read_packet_i]) == '0);
  end
endmodule
